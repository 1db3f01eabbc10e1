"""Measure how much of the gap between source-only and fully labelled training `target=` closes, on three shifts.

A shift's three runs start from the same weights and take the same steps, and their last weights are scored.
No run sees a scored image. Runs that have finished are used again, so the script can be stopped and restarted.
"""

import argparse
import shutil
import statistics
from pathlib import Path
from typing import Any, NamedTuple

import cv2
from common import Targets
from training import finished_run, write_dataset, write_list

from foguavnet import FogUAVNet
from foguavnet.data.dataset import open_dataset
from foguavnet.data.formats.visdrone import VISDRONE_NAMES
from foguavnet.data.sample import Sample, Split
from foguavnet.data.weather import Weather
from foguavnet.runtime.base.parallel import in_parallel
from foguavnet.settings.shipped import STARTER

IMAGES = 400  # of the source, and of the foggy target
DAWN_TARGET = 61  # The rest of DAWN's images are scored.
WINDOWS = 4_000
RECIPE = {"crop": 192, "batch": 8, "scale": 0.5, "epochs": 1, "warmup_epochs": 0.1, "lr0": 0.001, "fog": "none"}
CLEAR_RECIPE = RECIPE | {
    "model": "fog-uavnet-edge.yaml",
    "imgsz": 800,
    "batch": 12,
    "scale": 0.3,
    "crops": 8,
    "epochs": 6,
    "lr0": 0.004,
    "val": False,
}
ARMS = ("source", "adapted", "labelled")


class Shift(NamedTuple):
    start: str  # the weights that its runs start from
    imgsz: int
    target: list[Path]
    label_format: str
    names: list[str]
    test: dict[str, Any]  # the arguments of `val`


class Study:
    """Writes the lists of images into `project`, and says what each run is."""

    def __init__(self, visdrone: Path, hit_uav: Path, dawn: Path, project: Path) -> None:
        self.project = project
        project.mkdir(parents=True, exist_ok=True)
        source, others = halves_by_sequence(open_dataset("visdrone", str(visdrone)).read("train").samples)
        self.source = paths(Split(source).spread(IMAGES))
        self.clear_run = CLEAR_RECIPE | {"data": self._dataset("clear", paths(source), "visdrone", VISDRONE_NAMES)}

        thermal = open_dataset("hit-uav", str(hit_uav))
        street = open_dataset("dawn", str(dawn))
        street_images = paths(street.read("all").samples)
        street_test = write_dataset(project / "dawn-test.yaml", "voc", street.names, val=street_images[DAWN_TARGET:])
        self.shifts = {
            "fog": Shift(
                start=str(project / "clear" / "weights" / "last.pt"),
                imgsz=800,
                target=foggy_copies(Split(others).spread(IMAGES), project / "foggy"),
                label_format="visdrone",
                names=VISDRONE_NAMES,
                test={"data": "visdrone", "path": visdrone, "fog": "compressed"},
            ),
            "thermal": Shift(
                start=STARTER,
                imgsz=640,
                target=paths(thermal.read("train").samples),
                label_format="voc",
                names=thermal.names,
                test={"data": "hit-uav", "path": hit_uav, "split": "test", "classes": "person,car,bicycle"},
            ),
            "dawn": Shift(STARTER, 640, street_images[:DAWN_TARGET], "voc", street.names, {"data": street_test}),
        }

    def run(self, name: str, arm: str, seed: int) -> dict[str, Any]:
        """Return the arguments of `train`."""
        shift = self.shifts[name]
        if arm == "labelled":
            images = shift.target
            given = {"data": self._dataset(f"{name}-labelled", images, shift.label_format, shift.names)}
        else:
            images = self.source
            given = {"data": self._dataset("source", images, "visdrone", VISDRONE_NAMES)}
        if arm == "adapted":
            given["target"] = str(write_list(self.project / f"{name}-target.txt", shift.target))
        given |= {"model": shift.start, "imgsz": shift.imgsz, "crops": round(WINDOWS / len(images)), "seed": seed}
        return RECIPE | given

    def score(self, name: str, arm: str, seed: int) -> float:
        weights = finished_run(self.project / f"{name}-{arm}-{seed}", self.run(name, arm, seed))
        shift = self.shifts[name]
        scoring = {"imgsz": shift.imgsz, "project": self.project, "name": "val", "exist_ok": True, "plots": False}
        return 100 * FogUAVNet(weights).val(**shift.test | scoring)["mAP50"]

    def _dataset(self, name: str, images: list[Path], label_format: str, names: list[str]) -> str:
        return str(write_dataset(self.project / f"{name}.yaml", label_format, names, train=images))


def paths(samples: list[Sample]) -> list[Path]:
    return sorted(sample.path for sample in samples)


def halves_by_sequence(samples: list[Sample]) -> tuple[list[Sample], list[Sample]]:
    """Deal VisDrone's sequences out in turn, so that the source model has seen no scene of the foggy target."""
    sequences = sorted({sample.path.stem.partition("_")[0] for sample in samples})
    first = tuple(sequences[::2])
    return (
        [sample for sample in samples if sample.path.stem.startswith(first)],
        [sample for sample in samples if not sample.path.stem.startswith(first)],
    )


def foggy_copies(samples: list[Sample], folder: Path) -> list[Path]:
    """Write the images in `compressed` fog, with their labels, in VisDrone's layout."""
    weather = Weather.named("compressed", VISDRONE_NAMES)
    for kind in ("images", "annotations"):
        (folder / kind).mkdir(parents=True, exist_ok=True)

    def copy(sample: Sample) -> None:
        image = folder / "images" / f"{sample.path.stem}.png"
        labels = Path("annotations") / f"{sample.path.stem}.txt"
        if not (folder / labels).exists():
            cv2.imwrite(str(image), weather.apply(sample, sample.image(), seed=0)[0])
            shutil.copyfile(sample.path.parents[1] / labels, folder / labels)

    list(in_parallel("adding fog", copy, samples))
    return sorted((folder / "images").iterdir())


def share_closed(source: float, adapted: float, labelled: float) -> float:
    """Return a share from 0 to 1. A short run may leave almost no gap, and a plain ratio would then be huge."""
    if adapted <= source:
        return 0.0
    return (adapted - source) / (max(adapted, labelled) - source)


def main(study: Study, seeds: list[int]) -> None:
    finished_run(study.project / "clear", study.clear_run)
    print("| Shift | Source only | With `target=` | Fully labelled | Gap closed |\n" + "|---" * 5 + "|")
    closed = []
    for name in study.shifts:
        scores = [[study.score(name, arm, seed) for seed in seeds] for arm in ARMS]
        source, adapted, labelled = map(statistics.mean, scores)
        closed.append(share_closed(source, adapted, labelled))
        cells = [", ".join(f"{score:.1f}" for score in of_arm) for of_arm in scores]
        print(f"| {name} | {' | '.join(cells)} | {closed[-1]:.0%} |", flush=True)
    targets = Targets()
    targets.check("shifts with a quarter of the gap closed", sum(share >= 0.25 for share in closed), at_least=2)
    targets.exit()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for dataset in ("visdrone", "hit_uav", "dawn"):
        parser.add_argument(dataset, type=Path, help="the dataset's folder")
    parser.add_argument("--project", type=Path, default=Path("runs/shifts"))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    given = parser.parse_args()
    main(Study(given.visdrone, given.hit_uav, given.dawn, given.project.absolute()), given.seeds)
