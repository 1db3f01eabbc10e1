# decodet-r18 without its depth parts.
base: decodet-r18.yaml
settings: {MSDP: false, K: 0}
