# TriCross-D2D's Table 9, A2: the encoder and the geometric loss. The paper does not say what A3 adds for 0.79M
# parameters; here it is the compensation at P4, which has 0.92M.
base: scope-da-rtdetr-r50.yaml
settings: {P4Detail: nn.Identity}
