# TriCross-D2D, from its clear source domain to its foggy target. The labels may be in any format that foguavnet reads.
source: See https://github.com/vv0930/TriCross-D2D for the data and its terms.
train: Source_train
target: Target_train
val: Target_val
names: [UAV]
protocol: coco
sizes: tricross
