# DeCoDet (HazyDet, Section 4): VFNet with a multi-scale depth prior and depth-conditioned kernels.
nc: 3
settings:  # these names stand for their values in the rows
  resnet: resnet50.tv_in1k
  defog: false  # normalise the input as fog-uavnet-edge does
  C2: 256
  C3: 512
  C4: 1024
  C5: 2048
  width: 256
  M: 3  # convolutions in each tower
  MSDP: true
  K: 7  # DCK's side, or 0 for no DCK
  G: 16  # DCK's groups

backbone:  # from, repeats, layer, arguments
  - [-1, 1, ResNetStage, [64, resnet, 0, defog]]
  - [-1, 1, ResNetStage, [C2, resnet, 1]]
  - [-1, 1, ResNetStage, [C3, resnet, 2]]
  - [-1, 1, ResNetStage, [C4, resnet, 3]]
  - [-1, 1, ResNetStage, [C5, resnet, 4]]

head:
  - [4, 1, PlainConv, [width, 1]]  # 5
  - [3, 1, PlainConv, [width, 1]]
  - [[5, -1], 1, UpsampleAdd, [2]]  # 7
  - [2, 1, PlainConv, [width, 1]]
  - [[7, -1], 1, UpsampleAdd, [2]]
  - [-1, 1, PlainConv, [width, 3]]  # 10: P3
  - [7, 1, PlainConv, [width, 3]]  # 11: P4
  - [5, 1, PlainConv, [width, 3]]  # 12: P5
  - [-1, 1, PlainConv, [width, 3, 2]]  # 13: P6
  - [-1, 1, nn.ReLU, []]
  - [-1, 1, PlainConv, [width, 3, 2]]  # 15: P7
  - [[10, 11, 12, 13, 15], 1, VFNetDetect, [nc, M, MSDP, K, G]]
