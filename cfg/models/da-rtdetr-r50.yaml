# DA-RTDETR: plain RT-DETR, without SCOPE's layers and loss. Its discriminators exist only in training.
base: scope-da-rtdetr-r50.yaml
settings: {geometry: 0, P3Detail: nn.Identity, P4Detail: nn.Identity, Upsample: nn.Upsample, upsampling: [None, 2, nearest]}
