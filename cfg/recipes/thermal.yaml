# The thermal weights' recipe, from the starter weights. Give path=, which is HIT-UAV's folder.
model: fog-uavnet-edge.pt
data: hit-uav
imgsz: 640
crop: 192
crops: 4
batch: 16
fog: none  # The fog recipes model visible light.
blur: 0.05
codec: 0.1
scale: 0.25
balance: 0.2
hsv_h: 0
hsv_s: 0
hsv_v: 0.15
weight_decay: 0.02
warmup_epochs: 0.1
ema: 0.05
val: false  # The last weights are shipped.
stages:
  # HIT-UAV's own splits share flights, so some whole flights are first kept back for an honest score.
  - {holdout: 0.1, epochs: 14, lr0: 0.003, warmup_epochs: 0.2, mosaic: 0.3, close_mosaic: 2}
  - {epochs: 9, lr0: 0.0015, mosaic: 0.3, close_mosaic: 2, seed: 1}
  # Most errors are by now false alarms on lamps and windows. Each of these stages finds those that are left.
  - {hard_negatives: 0.35, epochs: 6, lr0: 0.0015, lrf: 0.3, seed: 2}
  - {hard_negatives: 0.35, epochs: 6, lr0: 0.001, lrf: 0.3, seed: 3}
  - {hard_negatives: 0.35, epochs: 6, lr0: 0.0006, seed: 4}
