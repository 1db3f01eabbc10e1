# decodet-r18 on VisDrone in HazyDet's fog, at a size for a CPU. Give path=.
model: decodet-r18.yaml
pretrained: true
data: visdrone
imgsz: 640
crop: 160
crops: 2
batch: 8
epochs: 9
balance: 0
freeze: 1
backbone_lr: 0.5
warmup_epochs: 0.1
fog: hazydet
fog_p: 1
depth: boxes
val: false  # the last weights are reported, so val chooses nothing
val_fog: hazydet
