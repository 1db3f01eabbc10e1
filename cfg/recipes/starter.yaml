# How the starter weights were trained: two hours on one CPU core with 1,337 images. Give path=.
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
  - {epochs: 4, lr0: 0.0005, crop: 0, crops: 1, batch: 4, scale: 0.3}  # whole images, as inference sees them
