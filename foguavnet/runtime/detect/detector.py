"""The one path from a frame to its detections, whichever backend runs the network."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, List, NamedTuple, Optional, Sequence, Tuple

import numpy as np

from ..backends import Backend
from ..base.checks import Size
from ..base.detections import Detections, class_index
from ..base.errors import UserError
from . import tiling
from .decode import decode_cells, decode_final
from .dehaze import open_dehazer
from .letterbox import Placement, Window, input_shape, letterbox
from .nms import nms
from .settings import DetectionSettings

MAX_DET = 500  # for each window, unless max_det= is given


class Speed(NamedTuple):
    """The milliseconds that each stage took for one frame, summed over its windows. The names are Ultralytics'."""

    preprocess: float
    inference: float
    postprocess: float


class Detected(NamedTuple):
    """What became of one frame."""

    detections: Detections  # in the frame's pixels, best first
    image: np.ndarray  # the frame that the network saw, which is dehazed if that was asked for
    speed: Speed
    input_shapes: List[Tuple[int, int]]  # the (height, width) of each input that the network was given


class _View(NamedTuple):
    """One input of the network, before its pixels are made."""

    image: np.ndarray
    window: Window
    input_hw: Tuple[int, int]


class FrameDetector:
    """Call it on an (H, W, 3) uint8 BGR frame for its `Detections`. Any number of threads may do so.

    With `multi_label`, a box is offered for every class that scores above `conf`, as scoring protocols expect.
    """

    def __init__(
        self,
        backend: Backend,
        settings: Optional[DetectionSettings] = None,
        *,
        classes: Optional[Sequence[str]] = None,
        multi_label: bool = False,
    ) -> None:
        self.backend = backend
        self.card = backend.card
        self.settings = settings or DetectionSettings()
        self.dehazer = open_dehazer(self.settings.dehaze)
        self._classes = None if classes is None else [class_index(name, self.card.names) for name in classes]
        self._multi_label = multi_label
        self._pool = ThreadPoolExecutor(backend.lanes + 1)  # the extra thread scales a window while the others infer

        asked = self.settings.imgsz
        height, width = self.card.size_hw
        if backend.fixed_size and asked not in (None, (height, width), max(height, width)):
            raise UserError(f"imgsz={asked}: this model was exported for {height},{width}. Export it again.")
        self.imgsz = (height, width) if backend.fixed_size else asked or max(height, width)

    def __call__(self, frame: np.ndarray) -> Detections:
        return self.detect([frame])[0].detections

    def detect(
        self, frames: Sequence[np.ndarray], conf: Optional[float] = None, tile_if_large: bool = False
    ) -> List[Detected]:
        """Detect in several frames. Neighbours of one size go through the network together, if they are small.

        Inputs are made a batch at a time, so memory does not grow with the number of windows. `conf` takes the
        place of the settings' own. With `tile_if_large`, a frame that one pass would shrink too far is tiled, unless
        the settings say how to tile.
        """
        if not frames:
            return []
        started = time.perf_counter()
        images = [self.dehazer(frame) if self.dehazer else frame for frame in frames]
        views = [self._views(image, tile_if_large) for image in images]
        seconds = np.array([time.perf_counter() - started, 0, 0])

        batches = self._batches([view for own in views for view in own])
        detect_batch = partial(self._detect_batch, conf=self.settings.conf if conf is None else conf)
        run_all: Any = map if len(batches) == 1 else self._pool.map
        in_windows: List[Detections] = []
        for found, batch_seconds in run_all(detect_batch, batches):
            in_windows += found
            seconds += batch_seconds

        started = time.perf_counter()
        remaining = iter(in_windows)
        merged = [self._merge(list(itertools.islice(remaining, len(own))), own) for own in views]
        seconds[2] += time.perf_counter() - started
        speed = Speed(*(seconds * 1000 / len(frames)).tolist())
        return [
            Detected(detections, image, speed, [view.input_hw for view in own])
            for detections, image, own in zip(merged, images, views)
        ]

    def input_hw(self, window_hw: Sequence[int]) -> Tuple[int, int]:
        """Return the shape of the network's input for a frame or a window of this shape."""
        return input_shape(window_hw, self.imgsz, self.card.stride)

    def _views(self, image: np.ndarray, tile_if_large: bool) -> List[_View]:
        """Return what the network looks at: the whole frame, and then any tiles."""
        height, width = image.shape[:2]
        whole = _View(image, (0, 0, width, height), self.input_hw(image.shape))
        tile = self.settings.tile
        if tile is None and tile_if_large:
            tile = tiling.tile_side((height, width), whole.input_hw, self.card)
        if not tile:
            return [whole]
        tile_hw = self._tile_hw(tile)
        windows = tiling.windows((height, width), tile_hw, self.settings.overlap)
        return [whole] + [_View(image, window, self.input_hw(tile_hw)) for window in windows if window != whole.window]

    def _tile_hw(self, tile: Size) -> Tuple[int, int]:
        """A long side takes the proportions of the network's input, so that none of the input is padding."""
        if not isinstance(tile, int):
            return tile
        height, width = self.card.size_hw if isinstance(self.imgsz, int) else self.imgsz
        scale = tile / max(height, width)
        return max(1, round(height * scale)), max(1, round(width * scale))

    def _batches(self, views: List[_View]) -> List[List[_View]]:
        batches = []
        for input_hw, run in itertools.groupby(views, lambda view: view.input_hw):
            alike = list(run)
            count = self.backend.batch_size(input_hw)
            batches += [alike[start : start + count] for start in range(0, len(alike), count)]
        return batches

    def _detect_batch(self, views: List[_View], conf: float) -> Tuple[List[Detections], List[float]]:
        """Return each view's detections, and the seconds that each stage of `Speed` took."""
        started = time.perf_counter()
        inputs, placements = zip(*(letterbox(*view, padding=self.card.padding) for view in views))
        preprocess_s = time.perf_counter() - started

        with self.backend.free_lanes():
            started = time.perf_counter()
            # Each output is decoded at once, as a backend may use its buffer again.
            candidates = [self._decode(output, conf) for output in self.backend.run(inputs)]
        inferred = time.perf_counter()

        found = [self._to_frame(boxes, placement) for boxes, placement in zip(candidates, placements)]
        return found, [preprocess_s, inferred - started, time.perf_counter() - inferred]

    def _decode(self, output: np.ndarray, conf: float) -> Detections:
        if self.card.end2end:
            return decode_final(output, conf, self.card.names)
        return decode_cells(output, conf, self.card.names, self._multi_label)

    def _to_frame(self, candidates: Detections, placement: Placement) -> Detections:
        """Suppress one window's overlapping candidates, and move the rest into the frame's pixels."""
        settings = self.settings
        # An end-to-end model needs no NMS within a class, but may still offer one object as two classes.
        if settings.agnostic_nms is not False or not self.card.end2end:
            candidates = nms(candidates, settings.iou, settings.agnostic_nms)
        xyxy = placement.to_frame(candidates.xyxy)
        visible = (xyxy[:, 2:] > xyxy[:, :2]).all(axis=1)  # a box on the padding is clipped to nothing
        found = candidates.replace(xyxy=xyxy)[visible]
        # Boxes of classes that are not wanted stay until the merge, and must not use up the limit.
        return found.best(settings.max_det or MAX_DET) if self._classes is None else found

    def _merge(self, in_windows: List[Detections], views: List[_View]) -> Detections:
        """Classes are chosen last, so that a car is not reported as a van merely because cars were not asked for."""
        settings = self.settings
        found = in_windows[0]
        if len(views) > 1:
            windows = [view.window for view in views]
            in_whole_frame = tiling.beyond_windows(found, windows, views[0].input_hw)
            found = tiling.merge([in_whole_frame, *in_windows[1:]], windows, settings.iou, settings.agnostic_nms)
        if self._classes is not None:
            found = found[np.isin(found.classes, self._classes)]
        return found.best(settings.max_det or MAX_DET * len(views))
