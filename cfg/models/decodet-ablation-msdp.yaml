# HazyDet's Table 4: the depth prior, with no DCK.
base: decodet-r50.yaml
settings: {K: 0}
