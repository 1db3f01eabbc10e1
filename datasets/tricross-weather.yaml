# TriCross-D2D with only the weather shifting. The paper does not list its images: put your own lists under path=.
source: See https://github.com/vv0930/TriCross-D2D for the data and its terms.
train: cross-weather/source.txt
target: cross-weather/target.txt
val: cross-weather/val.txt
names: [UAV]
protocol: coco
sizes: tricross
