"""Showing labelled images in the colours and the contrast of a target's.

A mean teacher can pass on only what it already sees in the target. Labelled images that look like the target teach it
to see more there. This is colour transfer (Reinhard et al., 2001), with the whole covariance of the three channels.
"""

from collections.abc import Iterable
from typing import NamedTuple, Self

import cv2
import numpy as np

FLAT_VARIANCE = 2.0  # This is added to a picture's own variance, so that a flat one is not stretched into noise.
GREY_LEVELS = 1.0  # The channels of a grey picture differ from their mean by no more than this.
MOSTLY = 0.9  # A target is grey if this share of its pictures is. The others may show a coloured overlay.
NEGATIVE_SHARE = 0.8


class Palette(NamedTuple):
    """The distribution of a picture's colours, in grey levels."""

    mean: np.ndarray  # (3,)
    covariance: np.ndarray  # (3, 3)

    @classmethod
    def of(cls, image: np.ndarray) -> Self:
        pixels = image[::3, ::3].reshape(-1, 3)
        return cls(pixels.mean(axis=0), np.cov(pixels.T))

    @property
    def is_grey(self) -> bool:
        mean_square_tint = self.mean.var() + np.trace(self.covariance) / 3 - self.covariance.mean()
        return bool(mean_square_tint <= GREY_LEVELS**2)


class Look:
    """The palettes of some of a target's pictures."""

    def __init__(self, pictures: Iterable[np.ndarray]) -> None:
        self.palettes = [Palette.of(picture) for picture in pictures]
        self.is_grey = bool(np.mean([palette.is_grey for palette in self.palettes]) >= MOSTLY)

    def apply(self, image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return the (H, W, 3) uint8 image in one of the palettes.

        A grey target is probably thermal. People are darker than the ground in daylight and brighter in white-hot
        pictures, so a colour image mostly becomes a negative there.
        """
        own = Palette.of(image)
        wanted = self.palettes[rng.integers(len(self.palettes))]
        matrix = _power(wanted.covariance, 0.5) @ _power(own.covariance + FLAT_VARIANCE * np.eye(3), -0.5)
        if self.is_grey and not own.is_grey and rng.random() < NEGATIVE_SHARE:
            matrix = -matrix
        return cv2.transform(image, np.c_[matrix, wanted.mean - matrix @ own.mean])


def _power(covariance: np.ndarray, exponent: float) -> np.ndarray:
    variances, axes = np.linalg.eigh(covariance)
    return axes * variances.clip(min=0) ** exponent @ axes.T
