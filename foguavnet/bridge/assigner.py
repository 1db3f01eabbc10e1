"""Ultralytics' task-aligned assignment, computed on the (object, cell) pairs that can match.

The stock assigner makes a dozen passes over batch × objects × cells. With small objects on a stride-4 map, over 99% of
those entries are zero, and on a CPU they cost as much as the network.
"""

from typing import Any

import torch
from torch import Tensor


class SparseAssigner:
    """Takes the settings, the call and the results of the `TaskAlignedAssigner` that it replaces."""

    def __init__(self, stock: Any) -> None:
        self.stock = stock

    @torch.no_grad()
    def __call__(
        self, scores: Tensor, boxes: Tensor, points: Tensor, gt_labels: Tensor, gt_boxes: Tensor, gt_valid: Tensor
    ) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
        """scores (B, A, classes), boxes (B, A, 4), points (A, 2); gt_* (B, M, ...). Boxes are xyxy in pixels."""
        stock, (batch, cells, classes) = self.stock, scores.shape
        image, slot = gt_valid[..., 0].nonzero(as_tuple=True)
        truth, labels = gt_boxes[image, slot], gt_labels[image, slot, 0].long()

        # Each pair is an object (`owner`) and a cell whose centre it holds; tiny objects are widened to hold some.
        centre, half = (truth[:, :2] + truth[:, 2:]) / 2, (truth[:, 2:] - truth[:, :2]).clamp(min=stock.stride_val) / 2
        x, y = points.T.contiguous()
        inside = ((x - centre[:, :1]).abs_() < half[:, :1]) & ((y - centre[:, 1:]).abs_() < half[:, 1:])
        owner, cell = inside.nonzero(as_tuple=True)
        cell = image[owner] * cells + cell
        overlap = stock.iou_calculation(truth[owner], boxes.reshape(-1, 4)[cell])
        metric = scores.reshape(-1, classes)[cell, labels[owner]].pow(stock.alpha) * overlap.pow(stock.beta)

        # Each object claims its best cells. A cell claimed twice goes to the object that overlaps it most.
        claimed = rank_in_groups(metric, owner) < stock.topk
        contested = torch.bincount(cell[claimed], minlength=batch * cells)[cell] > 1
        won = claimed & ~contested
        won[contested] = rank_in_groups(overlap[contested], cell[contested]) == 0
        owner, cell, overlap, metric = owner[won], cell[won], overlap[won], metric[won]

        def best(values: Tensor) -> Tensor:
            return values.new_zeros(len(truth)).scatter_reduce(0, owner, values, "amax")[owner]

        def spread(values: Tensor) -> Tensor:
            dense = values.new_zeros(batch * cells, *values.shape[1:])
            dense[cell] = values
            return dense.unflatten(0, (batch, cells))

        quality = metric * best(overlap) / (best(metric) + stock.eps)
        targets = torch.nn.functional.one_hot(labels[owner], classes) * quality[:, None]
        return spread(labels[owner]), spread(truth[owner]), spread(targets), spread(won[won]), spread(slot[owner])


def rank_in_groups(values: Tensor, groups: Tensor) -> Tensor:
    """Each value's place in its group, 0 for the largest."""
    order = values.argsort(descending=True, stable=True)
    sorted_groups, regroup = groups[order].sort(stable=True)
    ranks = torch.empty_like(order)
    ranks[order[regroup]] = torch.arange(len(order), device=order.device) - torch.searchsorted(
        sorted_groups, sorted_groups
    )
    return ranks
