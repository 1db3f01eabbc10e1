# A light SCOPE-DA-RTDETR, which a CPU can train. It is not in the paper.
base: scope-da-rtdetr-r50.yaml
settings:
  {resnet: resnet18.a1_in1k, C2: 64, C3: 128, C4: 256, C5: 512, width: 128, feedforward: 512, blocks: 1, queries: 100, layers: 3}
