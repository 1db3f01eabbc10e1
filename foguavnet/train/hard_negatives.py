"""Finding where a run's starting weights see objects that the labels deny, so that crops can be placed there.

Crops that are placed on objects seldom show a roof or a lamp, so a model that learns from those alone reports clutter.
"""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from foguavnet import checkpoint
from foguavnet.data.sample import Sample
from foguavnet.data.sampling import Places
from foguavnet.models.backend import TorchBackend
from foguavnet.runtime.base import boxes as geometry
from foguavnet.runtime.base.checks import Size
from foguavnet.runtime.base.detections import Detections
from foguavnet.runtime.base.errors import UserError, log
from foguavnet.runtime.base.parallel import in_parallel
from foguavnet.runtime.detect.detector import FrameDetector
from foguavnet.settings.val import ScoringSettings
from foguavnet.train.ranks import Ranks

MIN_SCORE = 0.1
MAX_COVERED = 0.2  # If a labelled or ignored box covers more of a detection, that is a poor box and no false alarm.


def find_false_alarms(weights: Path, samples: list[Sample], imgsz: Size, ranks: Ranks) -> Places:
    """Run `weights` over the samples without fog. Each rank takes some of them, and all get the same result."""
    backend = TorchBackend(checkpoint.load(weights)["model"], ranks.device)
    detector = FrameDetector(backend, ScoringSettings(imgsz=imgsz, conf=MIN_SCORE))

    def in_image(index: int) -> Detections:
        return false_alarms(detector(samples[index].image()), samples[index])

    indices = range(ranks.rank, len(samples), ranks.count)
    results = in_parallel("finding false alarms", in_image, indices, backend.lanes + 1)
    # An image that cannot be read is reported by the loader.
    own = [(index, found) for index, found in zip(indices, results, strict=True) if not isinstance(found, UserError)]
    places = as_places(sorted((pair for of_rank in ranks.from_all(own) for pair in of_rank), key=lambda pair: pair[0]))
    log.info(f"False alarms of the starting weights, to place crops on: {len(places):,}")
    return places


def false_alarms(detections: Detections, sample: Sample) -> Detections:
    """Return the detections that lie on nothing but background."""
    not_background = np.concatenate([sample.boxes, sample.ignored.boxes()])
    covered = geometry.intersection(detections.xyxy, not_background).max(axis=1, initial=0)
    return detections[covered < MAX_COVERED * geometry.area(detections.xyxy)]


def as_places(by_image: Iterable[tuple[int, Detections]]) -> Places:
    """A false alarm counts as the square of its score, so that the many faint ones do not crowd out the confident."""
    blocks = [np.column_stack([np.full(len(found), index), found.xyxy, found.scores]) for index, found in by_image]
    table = np.concatenate([np.zeros((0, 6)), *blocks])
    return Places(table[:, 0].astype(int), table[:, 1:5], weights=table[:, 5] ** 2)
