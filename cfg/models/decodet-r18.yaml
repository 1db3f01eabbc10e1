# A light DeCoDet, which a CPU can train. It is not in the paper.
base: decodet-r50.yaml
settings: {resnet: resnet18.a1_in1k, defog: true, C2: 64, C3: 128, C4: 256, C5: 512, width: 64, G: 4}
