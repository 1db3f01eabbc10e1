"""Measure what `target=` gains on HIT-UAV, when only 50 of its training images have labels.

Every run starts from the starter weights and takes the same steps. Its last weights are scored on the test split.
Runs that have finished are used again, so the script can be stopped and restarted.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from common import Targets
from training import finished_run, write_dataset, write_list

from foguavnet import FogUAVNet
from foguavnet.data.dataset import open_dataset

LABELLED = 50
WINDOWS = 4_000
RECIPE = {"imgsz": 640, "crop": 192, "batch": 8, "epochs": 1, "warmup_epochs": 0.1, "lr0": 0.002}


def planned_runs(path: Path, project: Path, model: str) -> dict[str, dict[str, Any]]:
    """Return the arguments of `train` for each arm."""
    dataset = open_dataset("hit-uav", str(path))
    images = sorted(sample.path for sample in dataset.read("train").samples)
    project.mkdir(parents=True, exist_ok=True)
    even = [images[index] for index in np.linspace(0, len(images) - 1, LABELLED).round().astype(int)]
    others = write_list(project / "unlabelled.txt", sorted(set(images) - set(even)))

    def on(name: str, labelled: list[Path]) -> dict[str, Any]:
        data = write_dataset(project / f"{name}.yaml", "voc", dataset.names, train=labelled)
        return RECIPE | {"model": model, "data": str(data), "fog": "none", "crops": round(WINDOWS / len(labelled))}

    return {
        "even": on("even", even),
        "adapted": on("even", even) | {"target": str(others)},
        "all": on("all", images),  # No use of unlabelled images can be expected to beat this.
    }


def main(path: Path, project: Path, model: str, seeds: list[int]) -> None:
    arms = planned_runs(path, project, model)
    scoring = {"data": "hit-uav", "path": path, "split": "test", "project": project, "exist_ok": True, "plots": False}
    scores: dict[str, list[float]] = {name: [] for name in arms}
    for seed in seeds:
        for name, given in arms.items():
            weights = finished_run(project / f"{name}-{seed}", given | {"seed": seed})
            scores[name].append(100 * FogUAVNet(weights).val(**scoring)["mAP50"])
            print(f"{name}, seed {seed}: mAP50 {scores[name][-1]:.1f}", flush=True)

    gain = float(np.mean(scores["adapted"]) - np.mean(scores["even"]))
    targets = Targets()
    targets.check("points of mAP50 that the unlabelled images add", gain, at_least=5)
    targets.exit()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="HIT-UAV's folder")
    parser.add_argument("--project", type=Path, default=Path("runs/few-labels"))
    parser.add_argument("--model", default="fog-uavnet-edge.pt")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    arguments = parser.parse_args()
    main(arguments.path, arguments.project.absolute(), arguments.model, arguments.seeds)
