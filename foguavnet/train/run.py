"""One stage of training: from what the user gave to a finished folder."""

import json
import logging
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from foguavnet import checkpoint
from foguavnet.data.dataset import Dataset, open_dataset
from foguavnet.models import loading
from foguavnet.models.backend import select_device
from foguavnet.models.distillation import Distillation
from foguavnet.models.families import family_of
from foguavnet.models.objective import Objective
from foguavnet.models.self_training import SelfTraining
from foguavnet.models.start import initial_model
from foguavnet.runtime.base.errors import UserError, log
from foguavnet.settings.dataset import DatasetSettings
from foguavnet.settings.recipes import train_settings
from foguavnet.settings.shipped import is_checkpoint
from foguavnet.settings.train import NO_DATA, TrainSettings
from foguavnet.train import comparison, records
from foguavnet.train.callbacks import Callbacks
from foguavnet.train.defaults import with_defaults
from foguavnet.train.folder import START, new_folder
from foguavnet.train.hard_negatives import find_false_alarms
from foguavnet.train.inputs import read_data
from foguavnet.train.outcome import TrainOutcome
from foguavnet.train.ranks import Ranks, launched
from foguavnet.train.resuming import Unfinished, open_unfinished
from foguavnet.train.trainer import Trainer


def train_one(given: dict[str, Any], callbacks: Callbacks, folder: Path | None = None) -> TrainOutcome:
    """`given` has its recipe filled in already, and any `resume` in it is a checkpoint's path."""
    settings = train_settings(given)
    unfinished = None
    if settings.resume:
        unfinished = open_unfinished(Path(str(settings.resume)), given)
        settings = unfinished.settings
        folder = unfinished.folder
    if settings.device and len(settings.device) > 1 and not launched():
        if callbacks:
            raise UserError("Callbacks cannot reach the processes of device=0,1. Start your script with torchrun.")
        return _launch(given, settings.device, folder or new_folder([settings]))

    ranks = Ranks(settings.device)
    if not ranks.first:
        log.setLevel(logging.ERROR)
    try:
        with TemporaryDirectory() as scratch:
            return _train(settings, unfinished, folder, ranks, callbacks, Path(scratch))
    except torch.OutOfMemoryError:
        raise UserError(
            f"{ranks.device} ran out of memory. Lower batch= and raise accumulate=, or lower imgsz= or crop=."
        ) from None
    finally:
        ranks.close()


def _train(
    settings: TrainSettings,
    unfinished: Unfinished | None,
    folder: Path | None,
    ranks: Ranks,
    callbacks: Callbacks,
    scratch: Path,
) -> TrainOutcome:
    dataset = open_training_set(settings, unfinished)
    torch.manual_seed(settings.seed)
    model = unfinished.model if unfinished else initial_model(settings.model, settings.pretrained, dataset.names)
    if list(model.names.values()) != dataset.names:
        raise UserError(f"{dataset.name} now has other classes than when this run began.")
    settings = with_defaults(settings, dataset, family_of(model))
    objective = make_objective(model, settings)
    data = read_data(settings, dataset, objective, scratch, resuming=unfinished is not None)
    model.yaml["holdout"] = data.record

    settings = records.with_absolute_paths(settings)
    if ranks.first:
        folder = folder or new_folder([settings])
        log.info(f"Writing to {folder}")
        records.write_recipe(folder / "args.yaml", records.as_recipe(settings))
        for name, split in data.read.items():
            split.log_problems(folder, name)
        if settings.hard_negatives and not unfinished:  # A resumed run then finds the same false alarms.
            checkpoint.save(folder / START, model)
    folder = ranks.from_first(folder)
    assert folder is not None
    if settings.hard_negatives:
        data = replace(data, false_alarms=find_false_alarms(folder / START, data.train, settings.imgsz, ranks))

    trainer = Trainer(settings, objective, data, folder, ranks, callbacks)
    if unfinished:
        trainer.restore(unfinished.state)
        log.info(f"Resuming after epoch {trainer.position.epoch}")
    elif data.self_trains and ranks.first:
        comparison.record_start(trainer)
    trainer.fit()
    if data.self_trains and ranks.first:
        comparison.report(trainer)

    unreadable = set().union(*ranks.from_all(trainer.loader.unreadable))
    if ranks.first:
        trainer.loader.report_unreadable(sorted(unreadable))
    outcome = TrainOutcome(folder, len(unreadable) + sum(split.failed for split in data.read.values()))
    log.info(f"Weights: {outcome.best} (epoch {trainer.position.best_epoch})")
    return outcome


def open_training_set(settings: TrainSettings, unfinished: Unfinished | None = None) -> Dataset:
    if settings.data == NO_DATA:
        if not isinstance(settings.target, str) or not (unfinished or is_checkpoint(settings.model)):
            raise UserError("With no data=, a run needs target=<a folder>, and trained weights as model=.")
        model = unfinished.model if unfinished else loading.load(settings.model)
        return Dataset(NO_DATA, list(model.names.values()), {}, DatasetSettings())
    dataset = open_dataset(settings.data, settings.path)
    if settings.classes:
        dataset = dataset.only(settings.classes)
    return dataset.as_single_class() if settings.single_cls else dataset


def make_objective(model: checkpoint.DetectionModel, settings: TrainSettings) -> Objective:
    """Return the loss of the model's family, inside any other objective that the settings ask for."""
    family = family_of(model)
    if family.adapts and settings.data == NO_DATA:
        raise UserError("RT-DETR aligns target= with labelled images, so it needs data= too.")
    objective = family.objective(model, settings)
    if settings.teacher:
        objective = Distillation(objective, loading.load_for_use(settings.teacher), settings.teacher_gain)
    if settings.target and not family.adapts:
        objective = SelfTraining(objective, settings.target_conf, has_labels=settings.data != NO_DATA)
    return objective


def _launch(given: dict[str, Any], devices: list[str], folder: Path) -> TrainOutcome:
    """Run one process for each device, through torchrun. The first leaves its count of unreadable images in a file."""
    for device in devices:
        select_device(device)
    torchrun = ["torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", f"--nproc-per-node={len(devices)}"]
    with TemporaryDirectory() as scratch:
        failed_file = Path(scratch) / "failed"
        worker = [__name__, json.dumps(given, default=str), str(folder), str(failed_file)]
        if subprocess.run([sys.executable, "-m", *torchrun, "-m", *worker], check=False).returncode:
            raise UserError("A training process failed: its message is above.")
        return TrainOutcome(folder, int(failed_file.read_text()))


def _work(given_json: str, folder: str, failed_file: str) -> None:
    """This is what each of the processes of `_launch` does. They all reach the same count."""
    try:
        outcome = train_one(json.loads(given_json), Callbacks(), Path(folder))
    except UserError as error:
        log.error(error)
        sys.exit(2)
    Path(failed_file).write_text(str(outcome.failed))


if __name__ == "__main__":
    _work(*sys.argv[1:])
