# The thermal weights' recipe, from the starter weights. Give path=, which is HIT-UAV's folder.
model: fog-uavnet-edge.pt
data: hit-uav
imgsz: 640
crop: 192
crops: 4
batch: 16
mosaic: 0.3
close_mosaic: 2
fog: none  # The fog recipes model visible light.
blur: 0.05
codec: 0.1
val: false  # The last weights are shipped.
stages:
  # HIT-UAV's own splits share flights, so some whole flights are first kept back for an honest score.
  - {holdout: 0.1, epochs: 14, lr0: 0.003, warmup_epochs: 0.2}
  - {epochs: 9, lr0: 0.0015, warmup_epochs: 0.1}
