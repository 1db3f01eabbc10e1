# DeCoDet's baseline: the same network without its depth parts.
base: decodet-r50.yaml
settings: {MSDP: false, K: 0}
