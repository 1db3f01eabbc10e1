"""`foguavnet label`: pick frames from some flights, and label them with a model."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from foguavnet.commands.opening import open_model
from foguavnet.data import footage
from foguavnet.data.flights import SIDE, small_grey
from foguavnet.data.footage import Moment
from foguavnet.label import label_studio, picking, prelabelling
from foguavnet.label.folder import LabelFolder
from foguavnet.runtime.base.errors import UserError, log
from foguavnet.runtime.base.files import user_path
from foguavnet.runtime.base.progress import Progress
from foguavnet.runtime.detect.detector import FrameDetector
from foguavnet.runtime.sources.folders import find_media
from foguavnet.runtime.sources.images import read_image
from foguavnet.settings.label import LabelSettings
from foguavnet.settings.shipped import STARTER

MAX_CANDIDATES = 20_000  # Longer footage is thinned evenly, which keeps the memory within a bound.


@dataclass
class LabelOutcome:
    save_dir: Path
    added: int = 0  # the frames of this round
    failed: int = 0  # the files that could not be read

    def report(self, error: Exception) -> None:
        log.warning(error)
        self.failed += 1


def label(settings: LabelSettings) -> LabelOutcome:
    if not settings.source:
        raise UserError("Give source=: a video, or a folder of photos and videos.")
    outcome = LabelOutcome(user_path(settings.output))
    files = find_media(settings.source, outcome.report)
    with closing(open_model(settings, throughput=False)) as backend:
        detector = FrameDetector(backend, settings, classes=settings.classes)
        folder = LabelFolder(outcome.save_dir, list(backend.card.names))
        moments = _pick(files, folder, settings.frames, outcome)
        if not moments:
            raise UserError(f"{settings.source} has no readable frame that is not in {folder.root} already.")
        _write(moments, detector, folder, settings, outcome)
    log.info(
        f"Added {outcome.added} frames to {folder.root}, which now has {len(folder.entries)}. "
        "Their labels are model-made: correct them before you train. Its README.md says how."
    )
    return outcome


def _pick(files: list[Path], folder: LabelFolder, count: int, outcome: LabelOutcome) -> list[Moment]:
    earlier = [folder.root / entry.image for entry in folder.entries]
    labelled = [small_grey(read_image(path)) for path in earlier if path.is_file()]
    used = {(entry.flight, entry.source, entry.number) for entry in folder.entries}
    frames = Progress("searching", footage.expected_count(files))(footage.scan(files, outcome.report))
    moments, greys = _candidates((moment, image) for moment, image in frames if folder.origin(moment) not in used)
    return [moments[index] for index in picking.pick(greys, count, labelled, folder.round)]


def _candidates(frames: Iterable[tuple[Moment, np.ndarray]]) -> tuple[list[Moment], list[np.ndarray]]:
    """Return evenly spaced moments, and a small grey copy of each.

    The copies share one block. Allocated one by one between whole frames, each would strand many times its own size.
    """
    block = np.empty((MAX_CANDIDATES + 1, SIDE, SIDE), np.uint8)
    free_rows = list(reversed(range(len(block))))

    def stored(image: np.ndarray) -> int:
        row = free_rows.pop()
        block[row] = small_grey(image)
        return row

    rows = ((moment, stored(image)) for moment, image in frames)
    kept = footage.thinned(rows, MAX_CANDIDATES, discard=lambda dropped: free_rows.append(dropped[1]))
    return [moment for moment, _ in kept], [block[row] for _, row in kept]


def _write(
    moments: list[Moment],
    detector: FrameDetector,
    folder: LabelFolder,
    settings: LabelSettings,
    outcome: LabelOutcome,
) -> None:
    """What has been written is recorded even if the command is interrupted."""
    folder.choose_splits(moments)
    model = Path(settings.model or STARTER).name
    tasks = []
    try:
        for moment in Progress("labelling", len(moments))(moments):
            pictures = moment.pictures(prelabelling.FOLLOWING_FRAMES)
            found = prelabelling.prelabel(pictures, detector, settings.conf)
            image = pictures[0][1]
            entry = folder.add(moment, image, found, model)
            tasks.append(label_studio.task(entry, image.shape, found))
    finally:
        outcome.added = len(tasks)
        if tasks:
            folder.describe()
            label_studio.write_round(folder.root, folder.round, tasks, folder.names)


def main(given: dict[str, str]) -> int:
    return int(label(LabelSettings.resolve(given)).failed > 0)
