# The starter weights' recipe, from random weights. Give path=, which is VisDrone's folder.
# docs/model-card.md says where the shipped weights' own training differed from it.
model: fog-uavnet-edge.yaml
data: visdrone
holdout: 0.05  # Choices are made on these sequences, so that val is used only to report.
imgsz: 1024
crop: 256
crops: 4
batch: 12
scale: 0.45
mosaic: 0.3
fog: varied
fog_p: 0.6
val: false  # The mean of the last weights of the last two stages is shipped.
stages:
  - {imgsz: 640, crop: 224, scale: 0.4, mosaic: 0, epochs: 48, lr0: 0.004}
  - {epochs: 11, lr0: 0.004, lrf: 0.57, close_mosaic: 0}
  - {epochs: 21, lr0: 0.003, warmup_epochs: 0.1, close_mosaic: 4}
  - {epochs: 30, lr0: 0.0025, warmup_epochs: 0.1, close_mosaic: 4, fog_p: 0.7, codec: 0.45}
