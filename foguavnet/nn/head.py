"""What our dense heads share with Ultralytics' `Detect`."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from ultralytics.nn.modules import Detect


def join_levels(levels: Sequence[Tensor]) -> Tensor:
    """(B, C, H, W) maps to (B, C, A)."""
    return torch.cat([level.flatten(2) for level in levels], dim=2)


class DenseHead(Detect):
    """Keeps `Detect`'s outputs and box decoding, and leaves the branches to the subclass."""

    def __init__(self, nc: int, channels: list[int], reg_max: int) -> None:
        super().__init__(nc, reg_max, False, channels)
        self.cv2, self.cv3 = nn.ModuleList(), nn.ModuleList()  # stock code expects these names

    def predict_levels(self, features: list[Tensor]) -> list[tuple[Tensor, Tensor]]:
        """For each level, box distances (B, 4 × reg_max, H, W) in cells and class logits (B, classes, H, W)."""
        raise NotImplementedError

    def forward_head(self, x: list[Tensor], **_: nn.Module) -> dict[str, Tensor | list[Tensor]]:
        boxes, scores = zip(*self.predict_levels(x), strict=True)
        return {
            "boxes": join_levels(boxes),
            "scores": join_levels(scores),
            "feats": list(boxes),  # read for their sizes only, which give the strides and the anchors
        }
