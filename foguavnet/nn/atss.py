"""Adaptive Training Sample Selection (Zhang et al., 2020), computed on each object's few candidate cells."""

import torch
from torch import Tensor

from foguavnet.bridge.assigner import rank_in_groups
from foguavnet.nn.overlap import iou

CANDIDATES = 9  # on each level
ANCHOR_CELLS = 8  # an anchor's side
MARGIN_PX = 0.01


@torch.no_grad()
def assign(boxes: Tensor, images: Tensor, levels: list[tuple[int, int, int]]) -> tuple[Tensor, Tensor]:
    """The positive pairs: each one's row of `boxes` (N, 4) xyxy, and its cell, counted through all levels.

    `images` (N,) says which image each box is in, and `levels` gives each one's (height, width, stride).
    """
    centres, start = (boxes[:, :2] + boxes[:, 2:]) / 2, 0
    candidates = []
    for height, width, stride in levels:
        # The nearest cells lie in the nearest rows and columns.
        (dx, x), (dy, y) = (
            (torch.arange(count, device=boxes.device) * stride - along[:, None])
            .square()
            .topk(min(CANDIDATES, count), largest=False)
            for count, along in zip((width, height), centres.T, strict=True)
        )
        nearest = (dy[:, :, None] + dx[:, None]).flatten(1).topk(min(CANDIDATES, height * width), largest=False).indices
        x, y = x.gather(1, nearest % x.shape[1]), y.gather(1, nearest // x.shape[1])
        point, half = torch.stack([x, y], dim=2) * float(stride), ANCHOR_CELLS * stride / 2
        overlap = iou(torch.cat([point - half, point + half], dim=2), boxes[:, None])
        inside = torch.cat([point - boxes[:, None, :2], boxes[:, None, 2:] - point], dim=2).amin(2) > MARGIN_PX
        candidates.append((start + y * width + x, overlap, inside))
        start += height * width
    cell, overlap, inside = (torch.cat(parts, dim=1) for parts in zip(*candidates, strict=True))
    threshold = overlap.mean(1) + overlap.std(1) if len(boxes) else overlap[:, 0]
    owner, slot = (inside & (overlap >= threshold[:, None])).nonzero(as_tuple=True)
    cell = cell[owner, slot]
    won = rank_in_groups(overlap[owner, slot], images[owner] * start + cell) == 0
    return owner[won], cell[won]
