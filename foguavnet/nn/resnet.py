"""timm's ResNets, a stage to a YAML row, so that `freeze=` counts stages as it counts any other layers."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from foguavnet.nn.defog import Defog

STEM = ("conv1", "bn1", "act1", "maxpool")
LOCAL_DEVIATION = 0.5  # roughly what the weights are used to, in a normalised ImageNet picture


class _BatchNorm(nn.BatchNorm2d):
    """Ultralytics changes the eps of every plain BatchNorm2d, and ImageNet's statistics need theirs."""


class ResNetStage(nn.Module):
    """`name` is timm's, and its tag names the weights.

    Stage 0 is the stem. It normalises its input by ImageNet's statistics, or with `defog` by the picture's local ones.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, c1: int, c2: int, name: str, stage: int, defog: bool = False) -> None:
        import timm  # slow, and the other families do without it

        super().__init__()
        if not timm.is_model(name) or stage not in range(5):  # which also refuses a name that timm would fetch
            raise ValueError(f"ResNetStage takes a timm model's name and a stage from 0 to 4, not {name} and {stage}")
        with torch.device("meta"):
            network: Any = timm.create_model(name, norm_layer=_BatchNorm)
        if type(network).__name__ != "ResNet" or network.feature_info[stage]["num_chs"] != c2:
            raise ValueError(f"{name} is not a ResNet with {c2} channels at stage {stage}")
        self.name, self.stage, self.defog = name, stage, Defog() if defog else None
        self.body = self._part(network).to_empty(device="cpu")
        for module in self.body.modules():
            if isinstance(module, nn.Conv2d | nn.BatchNorm2d):
                module.reset_parameters()
        for key in ("mean", "std") if stage == 0 else ():
            self.register_buffer(key, torch.tensor(network.pretrained_cfg[key]).reshape(1, c1, 1, 1))

    def forward(self, x: Tensor) -> Tensor:
        if self.stage == 0:
            x = self.defog(x) * LOCAL_DEVIATION if self.defog else (x - self.mean) / self.std
        return self.body(x)

    def _part(self, network: Any) -> nn.Sequential:
        if self.stage:
            return getattr(network, f"layer{self.stage}")
        return nn.Sequential(*(getattr(network, name) for name in STEM))


def load_imagenet(stages: Sequence[ResNetStage], file: str | None) -> None:
    """From a file of timm's, or else from the Hugging Face Hub."""
    import timm

    network = timm.create_model(stages[0].name, pretrained=file is None, checkpoint_path=file)
    for stage in stages:
        stage.body.load_state_dict(stage._part(network).state_dict())
