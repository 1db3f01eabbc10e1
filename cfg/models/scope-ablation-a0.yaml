# TriCross-D2D's Table 9, A0: the baseline.
base: da-rtdetr-r50.yaml
