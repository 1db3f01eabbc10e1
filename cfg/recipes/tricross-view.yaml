# TriCross-D2D's Table 11, cross-view. Give path=, with the lists that datasets/tricross-view.yaml names.
base: tricross-coupled
data: tricross-view
