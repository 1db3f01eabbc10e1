# TriCross-D2D with only the view shifting. The paper does not list its images: put your own lists under path=.
source: See https://github.com/vv0930/TriCross-D2D for the data and its terms.
train: cross-view/source.txt
target: cross-view/target.txt
val: cross-view/val.txt
names: [UAV]
protocol: coco
sizes: tricross
