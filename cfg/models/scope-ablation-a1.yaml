# TriCross-D2D's Table 9, A1: the encoder alone.
base: scope-ablation-a2.yaml
settings: {geometry: 0}
