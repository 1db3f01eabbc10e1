"""SCOPE's geometric consistency. Boxes are (N, 4) centres and sizes, in the network's pixels."""

import math

import torch
from torch import Tensor

NWD_SCALE_PX = 12.8  # Wang et al. (2021), for tiny objects
SMALL_PX, MAX_WEIGHT = 32.0, 3.0


def nwd(a: Tensor, b: Tensor) -> Tensor:
    """The normalised Wasserstein similarity of the boxes' inscribed Gaussians: 1 for the same box."""
    squares = (a - b).square()
    return torch.exp(-(squares[:, :2].sum(1) + squares[:, 2:].sum(1) / 4 + 1e-7).sqrt() / NWD_SCALE_PX)


def geometry_loss(boxes: Tensor, truth: Tensor) -> Tensor:
    """A mean over matched pairs, in which a small object counts up to three times."""
    aspect = (torch.atan2(truth[:, 2], truth[:, 3]) - torch.atan2(boxes[:, 2], boxes[:, 3])).square() * 4 / math.pi**2
    weights = (SMALL_PX / truth[:, 2:].prod(1).sqrt()).clamp(1, MAX_WEIGHT)
    return (weights * (1 - nwd(boxes, truth) + 0.5 * aspect)).sum() / weights.sum().clamp(min=1)
