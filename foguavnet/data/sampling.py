"""Which image, or which place in one, each training window shows."""

from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from foguavnet.data.sample import Sample


class Domain(IntEnum):
    """Where a window comes from. A batch holds its windows in this order."""

    SOURCE = 0
    LABELLED = 1  # the target's images whose labels may be used
    UNLABELLED = 2  # all the target's images


class WindowKey(NamedTuple):
    """A window depends on its key and the seed alone, so resuming, workers and ranks all give the same data."""

    number: int  # counted from the start of the run
    combine: bool = True  # whether mosaic, mixup and copy-paste are still on
    domain: Domain = Domain.SOURCE


class Subject(NamedTuple):
    """What a window is placed on: an image, and perhaps an xyxy box in it."""

    image: int
    box: np.ndarray | None = None


def image_in_turn(number: int, image_count: int, seed: int) -> int:
    """Return the image of window `number`. Each pass shows every image once, in an order of its own."""
    pass_number, place = divmod(number, image_count)
    return int(_order(image_count, seed, pass_number)[place])


@lru_cache(maxsize=8)
def _order(image_count: int, seed: int, pass_number: int) -> np.ndarray:
    return np.random.default_rng([seed, pass_number]).permutation(image_count)


class Places:
    """Boxes to place crops on, which are drawn in proportion to their weights. Each array has one row for each box."""

    def __init__(self, images: np.ndarray, boxes: np.ndarray, weights: np.ndarray) -> None:
        self._images = images
        self._boxes = boxes
        self._cumulative_weights = np.cumsum(weights)

    def __len__(self) -> int:
        return len(self._boxes)

    def draw(self, rng: np.random.Generator) -> Subject:
        chosen = np.searchsorted(self._cumulative_weights, rng.random() * self._cumulative_weights[-1])
        return Subject(int(self._images[chosen]), self._boxes[chosen])


def object_places(samples: list[Sample], balance: float) -> Places:
    """Return the labelled objects.

    `balance` favours rare classes: 0 not at all, and 1 up to equal shares.
    An image with n objects counts as sqrt(n), since one window shows many of them.
    """
    images = np.repeat(np.arange(len(samples)), [len(sample.labels) for sample in samples])
    labels = np.concatenate([sample.labels for sample in samples])
    class_weights = np.bincount(labels)[labels] ** -float(balance)
    image_weights = np.bincount(images)[images] ** -0.5
    return Places(images, np.concatenate([sample.boxes for sample in samples]), class_weights * image_weights)
