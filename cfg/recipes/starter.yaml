# How the starter weights were trained: three hours on one CPU core with 1,337 images. Give path=.
model: fog-uavnet-edge.yaml
data: visdrone
imgsz: 640
crop: 224
crops: 4
batch: 12
scale: 0.4
optimizer: Muon
fog: varied
fog_p: 0.6
val: false  # the last weights are shipped, so val chooses nothing
val_fog: visdrone-fog
stages:
  - {epochs: 70, lr0: 0.004}
  - {epochs: 30, lr0: 0.002, warmup_epochs: 1, seed: 1}
