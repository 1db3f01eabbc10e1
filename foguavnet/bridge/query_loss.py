"""RT-DETR's loss, with ignored regions."""

from typing import Any

from torch import Tensor
from ultralytics.models.utils.loss import RTDETRDetectionLoss

SILENT_LOGIT = -30.0


class IgnoringQueryLoss(RTDETRDetectionLoss):
    """A query whose box is centred inside `batch["ignored"]`, a (B, H, W) mask, counts only if an object claims it."""

    def __init__(self, nc: int) -> None:
        super().__init__(nc, use_vfl=True, gamma=2.0, alpha=0.75)

    def forward(self, preds: tuple[Tensor, Tensor], batch: dict[str, Any], **denoising: Any) -> dict[str, Tensor]:
        self._mask = batch["ignored"]
        return super().forward(preds, batch, **denoising)

    def _get_loss(self, boxes: Tensor, *args: Any, **kwargs: Any) -> dict[str, Tensor]:
        height, width = self._mask.shape[1:]
        x, y = ((boxes[..., axis] * side).long().clamp(0, side - 1) for axis, side in enumerate((width, height)))
        self._ignored = self._mask.flatten(1).gather(1, y * width + x)
        return super()._get_loss(boxes, *args, **kwargs)

    def _get_loss_class(self, logits: Tensor, targets: Tensor, *args: Any) -> dict[str, Tensor]:
        silent = self._ignored & (targets == self.nc)
        return super()._get_loss_class(logits.masked_fill(silent[..., None], SILENT_LOGIT), targets, *args)
