"""What adapting to a target has changed: the score if there are labels to give one, and some frames in any case."""

from pathlib import Path

import numpy as np

from foguavnet import checkpoint
from foguavnet.data.sample import Split
from foguavnet.data.sampling import Domain
from foguavnet.models.backend import TorchBackend
from foguavnet.runtime.base.errors import log
from foguavnet.runtime.detect.detector import FrameDetector
from foguavnet.runtime.detect.settings import DetectorSettings
from foguavnet.runtime.sinks.draw import annotate, sheet
from foguavnet.runtime.sources.images import write_image
from foguavnet.train.folder import START
from foguavnet.train.trainer import Trainer

PICTURE = "before_after.jpg"
PICTURED_FRAMES = 4


def record_start(trainer: Trainer) -> None:
    """Keep and score the starting weights. They are the run's best until an epoch beats them."""
    checkpoint.save(trainer.save_dir / START, trainer.learner.average.model)
    if trainer.data.val:
        trainer.score_start()


def report(trainer: Trainer) -> None:
    """Draw the frames with the starting weights on the left and the best on the right, and log the scores."""
    samples = [
        sample
        for sample in trainer.data.target[Domain.UNLABELLED]
        if not any(message.startswith(str(sample.path)) for message in trainer.loader.unreadable)
    ]
    images = [sample.image() for sample in Split(samples).spread(PICTURED_FRAMES)]
    before, after = (_annotated(images, path, trainer) for path in (trainer.save_dir / START, trainer.best))
    picture = trainer.save_dir / PICTURE
    write_image(picture, sheet([image for pair in zip(before, after, strict=True) for image in pair], columns=2))

    position = trainer.position
    if trainer.data.val is None:
        log.warning(f"No labelled validation images, so whether adapting helped is not measured. Look at {picture}.")
    elif position.best_epoch == 0:
        log.warning(f"Adapting did not help, so best.pt is the starting weights: {_scores(position.history[0])}.")
    else:
        best = position.history[position.best_epoch]
        log.info(f"Before adapting: {_scores(position.history[0])}. After: {_scores(best)}.")


def _annotated(images: list[np.ndarray], weights: Path, trainer: Trainer) -> list[np.ndarray]:
    backend = TorchBackend(checkpoint.load(weights)["model"], trainer.ranks.device)
    detector = FrameDetector(backend, DetectorSettings(imgsz=trainer.settings.imgsz))
    return [annotate(image, detector(image)) for image in images]


def _scores(row: dict[str, float]) -> str:
    return f"mAP50 {row['mAP50']:.3f}, mAP50-95 {row['mAP50-95']:.3f}"
