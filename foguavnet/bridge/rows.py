"""Running a model a row at a time."""

from typing import Any

from torch import Tensor


def run_to_head(model: Any, x: Tensor) -> tuple[list[Tensor], list[Tensor]]:
    """The output of every row before the head, and those of them that the head reads."""
    outputs: list[Tensor] = []
    for layer in model.model[:-1]:
        given = outputs or [x]
        outputs.append(layer(given[layer.f] if isinstance(layer.f, int) else [given[row] for row in layer.f]))
    return outputs, [outputs[row] for row in model.model[-1].f]
