"""The random changes that training makes to a window's pixels."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from foguavnet.fog import camera

DEFOCUS_SIGMA_PX = (0.5, 1.5)
MOTION_LENGTH_PX = (2.0, 7.0)
LOW_LIGHT_EXPOSURE = (0.25, 0.7)
LOW_LIGHT_NOISE = (0.5, 2.0)  # in grey levels
CODEC_QP = (20, 32)


@dataclass(frozen=True, kw_only=True)
class Augmentation:
    """How far training varies its windows. Each field has the name and the meaning of an argument of `train`."""

    scale: float = 0.0
    translate: float = 0.0
    degrees: float = 0.0
    fliplr: float = 0.0
    flipud: float = 0.0
    hsv_h: float = 0.0
    hsv_s: float = 0.0
    hsv_v: float = 0.0
    mosaic: float = 0.0
    mixup: float = 0.0
    copy_paste: float = 0.0
    balance: float = 0.0
    hard_negatives: float = 0.0
    fog_p: float = 1.0
    blur: float = 0.0
    low_light: float = 0.0
    codec: float = 0.0
    target_look: float = 0.0

    def stronger(self) -> Self:
        """Return the augmentation for a student that learns from a mean teacher."""
        return replace(
            self,
            blur=max(self.blur, 0.3),
            low_light=max(self.low_light, 0.2),
            codec=max(self.codec, 0.25),
        )

    def as_video(self) -> Self:
        """Return the augmentation for a window in a target's look.

        Lowering a picture's contrast keeps the faint texture that a codec would have taken from the target's.
        """
        return replace(self, codec=max(self.codec, 0.5))

    def draw_linear_map(self, scale: float, rng: np.random.Generator) -> np.ndarray:
        """Return a (2, 2) matrix that zooms by about `scale`, rotates and flips."""
        zoom = scale * rng.uniform(1 - self.scale, 1 + self.scale)
        angle = rng.uniform(-self.degrees, self.degrees)
        flips = np.where(rng.random(2) < (self.fliplr, self.flipud), -1, 1)
        return cv2.getRotationMatrix2D((0, 0), angle, zoom)[:, :2] * flips

    def recolour(self, image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Turn the hue, and scale saturation and brightness, in one colour matrix."""
        hue = rng.uniform(-1, 1) * self.hsv_h * 2 * np.pi
        saturation = 1 + rng.uniform(-1, 1) * self.hsv_s
        brightness = 1 + rng.uniform(-1, 1) * self.hsv_v
        to_grey = np.full((3, 3), 1 / 3)
        turn_about_grey = cv2.Rodrigues(np.full(3, hue / np.sqrt(3)))[0]
        return cv2.transform(image, brightness * (to_grey + saturation * (turn_about_grey - to_grey)))

    def through_lens(self, image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Perhaps blur the image. This comes before the fog, whose sensor noise must stay sharp."""
        if rng.random() >= self.blur:
            return image
        if rng.random() < 0.5:
            return camera.defocus(image, rng.uniform(*DEFOCUS_SIGMA_PX))
        return camera.motion_blur(image, rng.uniform(*MOTION_LENGTH_PX), rng.uniform(0, 180))

    def through_camera(self, image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Perhaps dim the image, and perhaps compress it. This comes after the fog."""
        if rng.random() < self.low_light:
            image = camera.dim(image, rng.uniform(*LOW_LIGHT_EXPOSURE), rng.uniform(*LOW_LIGHT_NOISE), rng)
        if rng.random() < self.codec:
            image = camera.h264_key_frame(image, int(rng.integers(*CODEC_QP, endpoint=True)), preset="veryfast")
        return image
