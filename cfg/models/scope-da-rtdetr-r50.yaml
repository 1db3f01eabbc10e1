# SCOPE-DA-RTDETR (TriCross-D2D). The paper gives no sizes: these are our reading, fitted to its parameter count.
nc: 1
settings:  # these names stand for their values in the rows
  resnet: resnet50d.ra2_in1k
  C2: 256
  C3: 512
  C4: 1024
  C5: 2048
  width: 256
  feedforward: 1024
  blocks: 3  # in each fusion
  queries: 300
  layers: 6  # of the decoder
  geometry: 1.0  # the gain of the geometric consistency loss
  P3Detail: Detail  # or nn.Identity, for none
  P4Detail: Detail
  Upsample: BlendedUpsample
  upsampling: [width]

backbone:  # from, repeats, layer, arguments
  - [-1, 1, ResNetStage, [64, resnet, 0]]
  - [-1, 1, ResNetStage, [C2, resnet, 1]]
  - [-1, 1, ResNetStage, [C3, resnet, 2]]
  - [-1, 1, ResNetStage, [C4, resnet, 3]]
  - [-1, 1, ResNetStage, [C5, resnet, 4]]

head:
  - [4, 1, Conv, [width, 1, 1, None, 1, 1, False]]
  - [-1, 1, AIFI, [feedforward, 8]]
  - [-1, 1, Conv, [width, 1]]  # 7
  - [-1, 1, Upsample, upsampling]  # 8
  - [3, 1, Conv, [width, 1, 1, None, 1, 1, False]]
  - [-1, 1, P4Detail, [width, 1]]  # compensation
  - [[8, -1], 1, Concat, [1]]
  - [-1, blocks, RepC3, [width]]
  - [-1, 1, Conv, [width, 1]]  # 13
  - [-1, 1, Upsample, upsampling]  # 14
  - [2, 1, Conv, [width, 1, 1, None, 1, 1, False]]
  - [-1, 1, P3Detail, [width, 3]]  # the global prior
  - [-1, 1, P3Detail, [width, 1]]  # compensation
  - [[14, -1], 1, Concat, [1]]
  - [-1, blocks, RepC3, [width]]  # 19: P3
  - [-1, 1, Conv, [width, 3, 2]]
  - [[-1, 13], 1, Concat, [1]]
  - [-1, blocks, RepC3, [width]]  # 22: P4
  - [-1, 1, Conv, [width, 3, 2]]
  - [[-1, 7], 1, Concat, [1]]
  - [-1, blocks, RepC3, [width]]  # 25: P5
  - [[19, 22, 25], 1, QueryDetect, [nc, queries, layers, geometry]]
