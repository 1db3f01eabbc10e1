# TriCross-D2D with only the scene shifting. The paper does not list its images: put your own lists under path=.
source: See https://github.com/vv0930/TriCross-D2D for the data and its terms.
train: cross-scene/source.txt
target: cross-scene/target.txt
val: cross-scene/val.txt
names: [UAV]
protocol: coco
sizes: tricross
