"""The images that a run trains and validates on, with their fog and their depth."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from foguavnet.data.dataset import Dataset
from foguavnet.data.depth.source import DepthSource
from foguavnet.data.sample import Sample, Split
from foguavnet.data.sampling import Domain, Places
from foguavnet.data.splits import Division, divide, with_learnt
from foguavnet.data.weather import Weather
from foguavnet.fog.recipes import Recipe
from foguavnet.models.families import family_of
from foguavnet.models.objective import Objective
from foguavnet.runtime.base.errors import UserError
from foguavnet.settings.train import TrainSettings
from foguavnet.train.target import read_target, share_of, target_domains


@dataclass(frozen=True, kw_only=True)
class TrainingData:
    train: list[Sample]
    weather: Weather
    depth: DepthSource | None  # the depth to learn, if the model learns any
    target: dict[Domain, list[Sample]]
    self_trains: bool  # whether a mean teacher labels the target
    val: Split | None
    val_weather: Weather
    read: dict[str, Split]  # every split as it was read, with its problems
    record: str  # which images the model learns, and which are held out for it
    false_alarms: Places | None = None  # in `train`, if crops are to be placed on them

    @property
    def main_images(self) -> list[Sample]:
        """These set the length of an epoch and the shape of a window."""
        return self.train or self.target[Domain.UNLABELLED]

    def usual_long_side(self) -> int:
        """Return the median long side of the training images. `predict` tiles frames that are far larger."""
        return int(np.median([max(sample.size_hw) for sample in self.main_images]))


def read_data(
    settings: TrainSettings, dataset: Dataset, objective: Objective, scratch: Path, resuming: bool = False
) -> TrainingData:
    """`settings` must have come through `with_defaults`. The frames of a target's videos are written to `scratch`."""
    record = objective.model.yaml.get("holdout", "")
    division = Division(train=[], val=None, read={}, share=0.0, record=record)
    if dataset.readers or dataset.absent:  # Otherwise there is no data=, and the run learns from its target alone.
        division = divide(dataset, settings.holdout, record=record, resuming=resuming)
    train = division.train
    val = division.val
    read = dict(division.read)
    if settings.hard_negatives and not (settings.crop and train):
        raise UserError("hard_negatives= places crops on labelled images, so it needs crop= and data=. Try crop=256.")
    learns_depth = objective.learns_depth and bool(train)
    self_trains = bool(settings.target) and not family_of(objective.model).adapts

    weather, depth = _fog_and_depth(settings, dataset.names, train, learns_depth)
    if depth and settings.depth_gain and not resuming and not depth.knows_any(train):
        raise UserError(
            "This model learns depth, and no training image has any: there are no depth files, no recorded pose, and "
            "no class of a known size. Give depth=, or altitude= and pitch=. To train without it, give depth_gain=0."
        )
    val_weather = weather
    if settings.val_fog != settings.fog:
        val_weather = Weather.named(settings.val_fog or "none", dataset.names)
    val_weather.prepare(val.samples if val else [])

    target = {}
    if settings.target:
        read["target"] = read_target(settings, dataset, scratch)
        target = target_domains(settings, read["target"], train, val.samples if val and self_trains else [])
    elif settings.target_labels:
        raise UserError("target_labels= needs target=, the images to adapt to.")

    return TrainingData(
        train=share_of(train, settings.fraction, seed=0),
        weather=weather,
        depth=depth,
        target=target,
        self_trains=self_trains,
        val=val,
        val_weather=val_weather,
        read=read,
        record=with_learnt(division.record, target[Domain.LABELLED]) if Domain.LABELLED in target else division.record,
    )


def _fog_and_depth(
    settings: TrainSettings, class_names: list[str], samples: list[Sample], learns_depth: bool
) -> tuple[Weather, DepthSource | None]:
    """A model learns the metres that its fog was drawn from. If the fog takes none, `depth=` is for labels alone."""
    fog = settings.fog or "none"
    if not learns_depth or Recipe(fog).depth_need == "metres":
        weather = Weather.from_arguments(fog, settings, class_names)
        weather.prepare(samples)
        return weather, weather.source if learns_depth else None

    depth = DepthSource.from_settings(settings, class_names, guess=False)
    depth.prepare(samples)
    without_depth = replace(settings, depth="auto", altitude=None, pitch=None, fov=None)
    return Weather.from_arguments(fog, without_depth, class_names), depth
