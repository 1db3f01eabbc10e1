# TriCross-D2D's Table 9, A3: the whole model.
base: scope-da-rtdetr-r50.yaml
