"""The training dataset: augmented windows cut from samples, with fog drawn afresh for each."""

from dataclasses import replace
from typing import override

import numpy as np
import torch

from foguavnet.data.augmentation import Augmentation
from foguavnet.data.depth.source import DepthSource
from foguavnet.data.image_store import ImageStore
from foguavnet.data.look import Look
from foguavnet.data.sample import Sample
from foguavnet.data.sampling import Domain, Places, Subject, WindowKey, image_in_turn, object_places
from foguavnet.data.weather import Weather
from foguavnet.data.window import Window, copy_paste, cut, mixup, mosaic, shrunk
from foguavnet.runtime.base.errors import UserError

NEAR_OBJECT = 0.85  # Of the crops that are on no false alarm, this share is on an object. The rest fall anywhere.
OFF_CENTRE = 0.8  # The object or the false alarm lies up to this share of the way from the crop's centre to its edge.
MIXUP_BETA = 32.0  # Weights come from a beta distribution, and this keeps them near a half.
LOOK_PICTURES = 128


class Windows(torch.utils.data.Dataset[Window]):
    """Windows of `window_hw` pixels, at the scale that fits each image into `input_hw`, as inference does.

    If they are `cropped`, most are placed on an object or on one of `false_alarms`.
    Otherwise each shows about the whole of its image.
    With a `clear_zoom`, each also carries its picture without fog for a teacher, that many times as large.
    """

    def __init__(
        self,
        samples: list[Sample],
        input_hw: tuple[int, int],
        window_hw: tuple[int, int],
        augmentation: Augmentation,
        *,
        cropped: bool,
        weather: Weather | None = None,
        depth: DepthSource | None = None,
        false_alarms: Places | None = None,
        clear_zoom: int | None = None,
        seed: int = 0,
    ) -> None:
        self.samples = samples
        self.window_hw = window_hw
        self.augmentation = augmentation
        self.cropped = cropped
        self.weather = weather or Weather()
        self.seed = seed
        self._look: Look | None = None
        self._keeps_clear = clear_zoom is not None
        self._zoom = clear_zoom or 1
        self._sizes_hw = np.array([sample.size_hw for sample in samples])
        self._scales = (input_hw / self._sizes_hw).min(axis=1)
        self._objects = object_places(samples, augmentation.balance)
        self._false_alarms = false_alarms
        self.images = ImageStore(samples, self._scales * self._zoom, self.weather.source, depth)

    def areas(self) -> np.ndarray:
        """Return the number of pixels that each image has at the inference scale."""
        return self._sizes_hw.prod(axis=1) * self._scales**2

    def take_look_of(self, target: "Windows") -> None:
        """From now on, give the share `augmentation.target_look` of the windows the colours of the target's."""
        rng = np.random.default_rng(self.seed)
        indices = rng.integers(len(target.samples), size=min(LOOK_PICTURES, 8 * len(target.samples)))
        self._look = Look(target._single(index, target.window_hw, rng).image for index in indices.tolist())

    @override
    def __getitem__(self, key: WindowKey) -> Window:
        rng = np.random.default_rng([self.seed, key.number, key.domain])
        failures_before = len(self.images.unreadable)
        index = image_in_turn(key.number, len(self.samples), self.seed)
        size_hw = (self.window_hw[0] * self._zoom, self.window_hw[1] * self._zoom)
        window = self._combined(index, size_hw, rng) if key.combine else self._single(index, size_hw, rng)
        if self._keeps_clear:
            window = replace(shrunk(window, self._zoom), clear=window.image)

        image = window.image
        if self._keeps_clear and key.domain == Domain.UNLABELLED:  # The student's colours differ from the teacher's.
            image = self.augmentation.recolour(image, rng)
        image = self._photographed(image, window.maps.get("fog"), rng)

        # This may be a loader's worker, so the trainer can learn of new failures only through the window.
        unreadable = tuple(self.images.unreadable.values())[failures_before:]
        return replace(window, image=image, domain=key.domain, unreadable=unreadable)

    def _photographed(self, image: np.ndarray, depth: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
        """Return the image as a camera delivers it, in fog or in the target's look, which has its own fog."""
        image = self.augmentation.through_lens(image, rng)
        if self._look and rng.random() < self.augmentation.target_look:
            return self.augmentation.as_video().through_camera(self._look.apply(image, rng), rng)
        if not self.weather.clear and rng.random() < self.augmentation.fog_p:
            image = self.weather.recipe.draw(self.window_hw, depth, rng).apply(image, rng, in_place=True)
        return self.augmentation.through_camera(image, rng)

    def _combined(self, index: int, size_hw: tuple[int, int], rng: np.random.Generator) -> Window:
        """Return a window that may show other images too."""
        if rng.random() < self.augmentation.mosaic:
            window = self._mosaic(index, size_hw, rng)
        else:
            window = self._single(index, size_hw, rng)
        if rng.random() < self.augmentation.copy_paste:
            window = copy_paste(window, self._single(self._any_image(rng), size_hw, rng))
        if rng.random() < self.augmentation.mixup:
            other = self._single(self._any_image(rng), size_hw, rng)
            window = mixup(window, other, rng.beta(MIXUP_BETA, MIXUP_BETA))
        return window

    def _mosaic(self, index: int, size_hw: tuple[int, int], rng: np.random.Generator) -> Window:
        height, width = size_hw
        top = int(height * rng.uniform(0.25, 0.75))
        left = int(width * rng.uniform(0.25, 0.75))
        return mosaic(
            self._single(index, (top, left), rng),
            self._single(self._any_image(rng), (top, width - left), rng),
            self._single(self._any_image(rng), (height - top, left), rng),
            self._single(self._any_image(rng), (height - top, width - left), rng),
        )

    def _single(self, index: int, size_hw: tuple[int, int], rng: np.random.Generator) -> Window:
        """Return a window of one image, which is image `index` unless the window is placed on a box."""
        subject = self._subject(index, rng)
        while (stored := self.images.get(subject.image)) is None:
            if len(self.images.unreadable) == len(self.samples):
                raise UserError(f"None of the training images can be read. {self.images.unreadable[subject.image]}")
            subject = Subject(self._any_image(rng))
        window = cut(self.samples[subject.image], stored, self._place(subject, size_hw, rng), size_hw)
        return replace(window, image=self.augmentation.recolour(window.image, rng))

    def _subject(self, index: int, rng: np.random.Generator) -> Subject:
        if self._false_alarms and rng.random() < self.augmentation.hard_negatives:
            return self._false_alarms.draw(rng)
        if self.cropped and self._objects and rng.random() < NEAR_OBJECT:
            return self._objects.draw(rng)
        return Subject(index)

    def _any_image(self, rng: np.random.Generator) -> int:
        return int(rng.integers(len(self.samples)))

    def _place(self, subject: Subject, size_hw: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
        """Return the (2, 3) map from the sample's pixels to the window's."""
        sample = self.samples[subject.image]
        linear = self.augmentation.draw_linear_map(self._scales[subject.image] * self._zoom, rng)
        window_wh = np.array(size_hw[::-1])
        image_wh = np.array(sample.size_hw[::-1])
        reach = window_wh / np.linalg.norm(linear[0]) / 2  # from the window's centre to its edge, in the sample

        if subject.box is None:
            centre = rng.uniform(0, 1, 2) * image_wh
        else:
            centre = (subject.box[:2] + subject.box[2:]) / 2 + rng.uniform(-OFF_CENTRE, OFF_CENTRE, 2) * reach

        # A small window stays inside the image, and a large one stays around it.
        slack = np.abs(image_wh / 2 - reach)
        centre = np.clip(centre, image_wh / 2 - slack, image_wh / 2 + slack)
        if not self.cropped:
            centre += rng.uniform(-2, 2, 2) * self.augmentation.translate * reach
        return np.c_[linear, window_wh / 2 - linear @ centre]
