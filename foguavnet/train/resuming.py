"""Finding an unfinished run, and the settings with which it goes on."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from foguavnet import checkpoint
from foguavnet.data.moved import relocated
from foguavnet.runtime.base.errors import UserError
from foguavnet.runtime.base.files import user_path
from foguavnet.settings.shipped import is_checkpoint
from foguavnet.settings.train import TrainSettings
from foguavnet.train.folder import LAST
from foguavnet.train.records import PATH_KEYS

# These may differ from what the run began with. The last four are how a user rescues one that has failed.
CHANGEABLE = (
    *("data", "path", "device", "workers", "cache", "plots", "patience", "save_period", "val_period"),
    *("lr0", "amp", "batch", "accumulate"),
)
_FINDING_THE_RUN = ("resume", "model", "cfg", "project", "name", "exist_ok")

# A run that was stored before these augmentations existed goes on without them.
_IF_NOT_STORED = {"blur": 0.0, "low_light": 0.0, "codec": 0.0, "target_look": 0.0}


class Unfinished(NamedTuple):
    folder: Path
    model: checkpoint.DetectionModel  # with the averaged weights
    settings: TrainSettings
    state: dict[str, Any]  # for `Trainer.restore`


def open_unfinished(last: Path, given: dict[str, Any]) -> Unfinished:
    content = checkpoint.load(last)
    state = content.get("resume")
    if not state:
        raise UserError(f"{last} is not from an unfinished run. To train further, start a new one with model={last}.")
    stored = TrainSettings.resolve(_IF_NOT_STORED | state["args"])
    # Where the count of windows was not stored, the batch could never change.
    state["position"].setdefault("windows", state["position"]["step"] * stored.batch)
    folder = last.parent.parent
    changes = allowed_changes(stored, given)
    settings = TrainSettings.resolve(with_moved_paths(stored.to_dict(), folder))
    return Unfinished(folder, content["model"], replace(settings, **changes), state)


def with_moved_paths(stored: dict[str, Any], run: Path) -> dict[str, Any]:
    """Return a run's settings with the paths that its inputs have now, if the whole project has been moved."""
    paths = {key: stored[key] for key in PATH_KEYS if isinstance(stored.get(key), str)}
    return stored | {key: relocated(path, run, stored.get("project")) for key, path in paths.items()}


def allowed_changes(stored: TrainSettings, given: dict[str, Any]) -> dict[str, Any]:
    """Return those of `given` that may change, in their proper types. Any other that differs is refused."""
    asked = TrainSettings.resolve(given)
    for key in given.keys() - {*_FINDING_THE_RUN, *CHANGEABLE}:
        if getattr(asked, key) != getattr(stored, key):
            raise UserError(f"{key} cannot change on resume: this run has {key}={getattr(stored, key)}.")
    return {key: getattr(asked, key) for key in given if key in CHANGEABLE}


def find_last_checkpoint(settings: TrainSettings) -> Path:
    """Follow `resume=<run or file>`, or `resume model=<file>`, or else take the newest run under `project`."""
    if isinstance(settings.resume, str):
        path = user_path(settings.resume)
        return path / LAST if path.is_dir() else path
    if settings.model != TrainSettings.model and is_checkpoint(settings.model):
        return user_path(settings.model)
    runs = [run for run in user_path(settings.project).glob("*") if run.name.startswith(settings.name)]
    found = [path for run in runs for pattern in (LAST, f"stage*/{LAST}") for path in run.glob(pattern)]
    if not found:
        raise UserError(f"No run to resume under {Path(settings.project) / settings.name}*. Give resume=<run folder>.")
    return max(found, key=lambda path: path.stat().st_mtime)
