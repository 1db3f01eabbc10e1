# TriCross-D2D's Table 11, cross-weather. Give path=, with the lists that datasets/tricross-weather.yaml names.
base: tricross-coupled
data: tricross-weather
