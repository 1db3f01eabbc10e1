# TriCross-D2D's Table 11, cross-scene. Give path=, with the lists that datasets/tricross-scene.yaml names.
base: tricross-coupled
data: tricross-scene
