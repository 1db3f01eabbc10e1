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
val: false  # A mean of several stages' last weights is shipped.
stages:
  - {imgsz: 640, crop: 224, scale: 0.4, mosaic: 0, epochs: 48, lr0: 0.004}
  - {epochs: 11, lr0: 0.004, lrf: 0.57, close_mosaic: 0}
  - {epochs: 21, lr0: 0.003, warmup_epochs: 0.1, close_mosaic: 4}
  - {epochs: 30, lr0: 0.0025, warmup_epochs: 0.1, close_mosaic: 4, fog_p: 0.7, codec: 0.45}
  # The model underfits by now, so the last two stages have milder augmentation, and learn from their false alarms.
  - {imgsz: 928, scale: 0.37, epochs: 11, lr0: 0.0018, lrf: 0.45, ema: 0.15, seed: 5,
     crop: 320, crops: 3, batch: 8, mosaic: 0, hsv_s: 0.25, hsv_v: 0.15,
     hard_negatives: 0.2, balance: 0.4, weight_decay: 0.02, warmup_epochs: 0.1}
  - {scale: 0.42, epochs: 8, lr0: 0.0009, ema: 0.1, seed: 7,
     crop: 320, crops: 3, batch: 8, mosaic: 0, hsv_s: 0.25, hsv_v: 0.15,
     hard_negatives: 0.2, balance: 0.4, weight_decay: 0.02, warmup_epochs: 0.1}
