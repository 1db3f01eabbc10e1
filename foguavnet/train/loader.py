"""The batches of each epoch, for one process of a run."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import fields
from functools import partial

import psutil
import torch

from foguavnet.data.augmentation import Augmentation
from foguavnet.data.batches import Domains, LoadedBatch, collate
from foguavnet.data.depth.source import DepthSource
from foguavnet.data.image_store import ImageStore
from foguavnet.data.sample import Sample
from foguavnet.data.sampling import Domain, Places, WindowKey
from foguavnet.data.weather import Weather
from foguavnet.data.windows import Windows
from foguavnet.fog.recipes import Recipe
from foguavnet.runtime.base.checks import Size
from foguavnet.runtime.base.errors import UserError, log
from foguavnet.runtime.detect.letterbox import input_shape, round_up
from foguavnet.settings.train import TrainSettings
from foguavnet.train.inputs import TrainingData
from foguavnet.train.ranks import Ranks

MAX_DEFAULT_WORKERS = 8
MORE_FOG = Recipe("varied", lowest_transmission=0.3)  # Dense fog on top of real fog would leave nothing to see.


class Loader:
    """Loads this rank's share of every batch, and collects the messages of the images that cannot be read."""

    def __init__(self, settings: TrainSettings, data: TrainingData, stride: int, ranks: Ranks) -> None:
        if settings.batch % ranks.count:
            raise UserError(f"batch={settings.batch} cannot be shared equally among {ranks.count} processes.")
        self.unreadable: set[str] = set()
        self._batch = settings.batch
        self._ranks = ranks

        self.window_hw = window_shape(settings, data.main_images, stride)
        windows = _windows_by_domain(settings, data, stride, self.window_hw)
        self._domains = Domains(windows)

        self.windows_per_step = settings.batch * settings.accumulate
        main = windows[Domain.SOURCE if data.train else Domain.UNLABELLED]
        self.steps_per_epoch = math.ceil(len(main.samples) * _windows_per_image(settings, main) / self.windows_per_step)

        workers = _default_workers(ranks) if settings.workers is None else settings.workers
        if settings.cache:
            for of_domain in windows.values():
                _cache_if_it_fits(of_domain.images, shared=workers > 0)
        if data.self_trains and data.train and settings.target_look:
            windows[Domain.SOURCE].take_look_of(windows[Domain.UNLABELLED])
        for of_domain in windows.values():
            self.report_unreadable(of_domain.images.unreadable.values())

        self.keys: list[list[WindowKey]] = []  # The loader reads this very list, which `epoch` fills anew.
        self._loader = torch.utils.data.DataLoader(
            self._domains,
            batch_sampler=self.keys,
            num_workers=workers,
            collate_fn=collate,
            persistent_workers=workers > 0,
            pin_memory=ranks.device.type == "cuda",
        )

    def epoch(self, first_window: int, combine: bool) -> Iterator[LoadedBatch]:
        """Yield an epoch's batches. `combine` allows mosaic, mixup and copy-paste."""
        end = first_window + self.steps_per_epoch * self.windows_per_step
        share = self._batch // self._ranks.count  # Each rank takes a run of windows, and so gets every domain.
        starts = range(first_window + self._ranks.rank * share, end, self._batch)
        self.keys[:] = [self._domains.keys(range(start, start + share), combine) for start in starts]
        for batch in self._loader:
            self.report_unreadable(batch.unreadable)
            yield batch

    def report_unreadable(self, messages: Iterable[str]) -> None:
        """Log each image's message once, however many workers and epochs meet it."""
        for message in messages:
            if message not in self.unreadable:
                self.unreadable.add(message)
                log.warning(message)


def _windows_by_domain(
    settings: TrainSettings, data: TrainingData, stride: int, window_hw: tuple[int, int]
) -> dict[Domain, Windows]:
    """A target's images have their own fog. They get a little more only where a mean teacher sees them without it."""
    make = partial(make_windows, settings, stride=stride, window_hw=window_hw)
    windows = {}
    if data.train:
        windows[Domain.SOURCE] = make(data.train, data.weather, depth=data.depth, false_alarms=data.false_alarms)
    for domain, samples in data.target.items():
        if domain == Domain.UNLABELLED and data.self_trains:
            more_fog = Weather() if data.weather.clear else Weather(MORE_FOG)
            windows[domain] = make(samples, more_fog, for_mean_teacher=True)
        else:
            windows[domain] = make(samples, Weather())
    return windows


def make_windows(
    settings: TrainSettings,
    samples: list[Sample],
    weather: Weather,
    stride: int,
    *,
    depth: DepthSource | None = None,
    false_alarms: Places | None = None,
    window_hw: tuple[int, int] | None = None,
    for_mean_teacher: bool = False,
) -> Windows:
    """Return the windows that `settings` describe, of the size `window_hw` if that is given."""
    bounds_hw = (settings.imgsz, settings.imgsz) if isinstance(settings.imgsz, int) else settings.imgsz
    augmentation = Augmentation(**{field.name: getattr(settings, field.name) or 0.0 for field in fields(Augmentation)})
    return Windows(
        samples,
        input_shape((), bounds_hw, stride),
        window_hw or window_shape(settings, samples, stride),
        augmentation.stronger() if for_mean_teacher else augmentation,
        cropped=bool(settings.crop),
        weather=weather,
        depth=depth,
        false_alarms=false_alarms,
        clear_zoom=settings.teacher_zoom if settings.teacher or for_mean_teacher else None,
        seed=settings.seed,
    )


def window_shape(settings: TrainSettings, samples: list[Sample], stride: int) -> tuple[int, int]:
    if not settings.crop:
        return usual_input(settings.imgsz, samples, stride)
    side = round_up(settings.crop, stride)
    return side, side


def usual_input(imgsz: Size, samples: list[Sample], stride: int) -> tuple[int, int]:
    """Return the shape of the network's input that is the most common among the samples."""
    return Counter(input_shape(sample.size_hw, imgsz, stride) for sample in samples).most_common(1)[0][0]


def _windows_per_image(settings: TrainSettings, windows: Windows) -> int:
    """By default, an epoch has as many crops of an image as would cover it."""
    if settings.crops:
        return settings.crops
    if not settings.crop:
        return 1
    return max(1, round(windows.areas().mean() / math.prod(windows.window_hw)))


def _default_workers(ranks: Ranks) -> int:
    """On a CPU, workers would only take cores from the network."""
    if ranks.device.type == "cpu":
        return 0
    return min(MAX_DEFAULT_WORKERS, (psutil.cpu_count() or 1) // ranks.count)


def _cache_if_it_fits(images: ImageStore, shared: bool) -> None:
    need = f"the images need {images.cache_bytes() / 1e9:.1f} GB"
    if images.cache_bytes() > psutil.virtual_memory().available / 2:
        log.warning(f"Not caching: {need}, which is over half of the free memory.")
        return
    try:
        images.cache(shared=shared)
    except MemoryError:
        log.warning(f"Not caching: {need} of shared memory. In Docker, raise --shm-size.")
