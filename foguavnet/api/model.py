"""`FogUAVNet`. Its keyword arguments are the command line's `key=value` pairs."""

from collections.abc import Callable, Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from foguavnet.commands.opening import is_export, model_of, open_backend, open_model, require_model
from foguavnet.runtime.backends import Backend
from foguavnet.runtime.base.errors import UserError
from foguavnet.runtime.base.foreign import refuse_foreign_source
from foguavnet.runtime.commands.benchmark import benchmark
from foguavnet.runtime.commands.predict import Prediction
from foguavnet.runtime.commands.settings import BenchmarkSettings, PredictSettings, RunSettings, TrackSettings
from foguavnet.runtime.detect.settings import DetectorSettings
from foguavnet.runtime.sources.frame import Kind
from foguavnet.runtime.sources.opening import favours_throughput, source_kind
from foguavnet.settings import shipped
from foguavnet.settings.export import ExportSettings
from foguavnet.settings.info import InfoSettings
from foguavnet.settings.label import LabelSettings
from foguavnet.settings.val import ValSettings
from foguavnet.train.callbacks import Callbacks
from foguavnet.train.outcome import TrainOutcome

if TYPE_CHECKING:  # These import torch, for which opening a model or scoring an export need not wait.
    from foguavnet.api.frame_loop import FrameLoop
    from foguavnet.api.results import Results
    from foguavnet.commands.label import LabelOutcome
    from foguavnet.evaluate.metrics import Metrics

type Outputs = list[Results] | Generator[Results]


class FogUAVNet:
    """A model YAML, a checkpoint or an export; by default the starter weights. A user's mistake raises `UserError`.

    `task` and `verbose` are taken because Ultralytics' class takes them. The only task is "detect".
    """

    task = "detect"

    def __init__(self, model: str | Path | None = None, task: str | None = None, verbose: bool = False) -> None:
        if task not in (None, self.task):
            raise UserError(f"task={task}: foguavnet finds boxes only. Leave task= out.")
        self.model = None if model is None else str(model)
        self._device: Any = None
        self._pretrained: str | None = None
        self._callbacks = Callbacks()
        self._backends: dict[tuple[Any, ...], Backend] = {}
        self._frame_loop: FrameLoop | None = None
        require_model(self.model)

    def __repr__(self) -> str:
        return f"FogUAVNet({self.model or shipped.STARTER!r})"

    @property
    def names(self) -> dict[int, str]:
        """The name of each class, by its number."""
        backend = next(iter(self._backends.values()), None) or self._backend(DetectorSettings(model=self.model), False)
        return dict(enumerate(backend.card.names))

    def predict(self, source: Any = None, stream: bool = False, **given: Any) -> Outputs:
        """Find objects, and return Ultralytics' `Results` for each frame.

        Images and video files are done at once, and give a list. With `stream=True`, and for a camera, a stream or a
        generator, the result is a generator that reads each frame when it is asked for. Files are written only if an
        argument asks for them, such as `save=True` or `name=`.
        """
        settings, write = self._run_settings(PredictSettings, source, given)
        return self._run(settings, write, stream)

    __call__ = predict

    def track(self, source: Any = None, stream: bool = False, persist: bool = False, **given: Any) -> Outputs:
        """As `predict`, with `boxes.id`, which starts at 1.

        Each call is a new flight. With `persist=True`, images continue the flight of the call before.
        """
        settings, write = self._run_settings(TrackSettings, source, given)
        refuse_foreign_source(settings.source)
        if persist and settings.source is not None and source_kind(settings.source) is Kind.STILLS:
            results = self._continue_flight(settings, write)
            return (result for result in results) if stream else results
        self._end_flight()
        return self._run(settings, write, stream, one_pass=persist)

    def train(self, **given: Any) -> TrainOutcome:
        """Train, and become the run's best checkpoint."""
        from foguavnet.commands.train import train

        start = {"pretrained": self._pretrained} if self._pretrained else {}
        outcome = train(self._with_model(start | given), self._callbacks)
        self.close()
        self._pretrained = None
        self.model = str(outcome.best)
        return outcome

    def load(self, weights: str | Path) -> Self:
        """Have `train` start a model YAML from those of a checkpoint's layers that fit, as `pretrained=` does."""
        if not self.model or shipped.is_checkpoint(self.model) or is_export(self.model):
            raise UserError(f"load() is for a model YAML. To use other weights, open them: FogUAVNet('{weights}').")
        self._pretrained = str(shipped.find_checkpoint(str(weights)))
        return self

    def add_callback(self, event: str, func: Callable[[Any], Any]) -> None:
        """Have `train` call `func` with the trainer at each `event`, such as "on_fit_epoch_end"."""
        self._callbacks.add(event, func)

    def clear_callback(self, event: str) -> None:
        self._callbacks.clear(event)

    def reset_callbacks(self) -> None:
        self._callbacks = Callbacks()

    def val(self, **given: Any) -> "Metrics":
        """Score the model. The result is the dictionary that `metrics.json` holds, and also has `box.map50`."""
        from foguavnet.commands.val import val

        return val(ValSettings.resolve(self._with_model(given)))

    def label(self, source: str | Path, **given: Any) -> "LabelOutcome":
        """Pick frames from `source`, and write them with this model's labels."""
        from foguavnet.commands.label import label

        return label(LabelSettings.resolve(self._with_model(given | {"source": source})))

    def export(self, **given: Any) -> Path:
        """Export the model, and return the file or folder."""
        from foguavnet.commands.export import export

        return export(ExportSettings.resolve(self._with_model(given)))

    def benchmark(self, **given: Any) -> dict[str, Any]:
        """Return the latency of each stage, the frame rate and the peak memory."""
        settings = BenchmarkSettings.resolve(self._with_model(given))
        return benchmark(settings, lambda throughput: open_model(settings, throughput))

    def info(self, **given: Any) -> dict[str, Any]:
        """Return the model's size, cost and classes."""
        from foguavnet.commands.info import info

        return info(InfoSettings.resolve({"model": self.model} | given))

    def to(self, device: Any) -> Self:
        """Make `device` the default of later calls."""
        self._device = device
        return self

    def fuse(self) -> Self:
        """Do nothing, as a model's layers are always fused before it runs. Ultralytics' tutorials call this."""
        return self

    def close(self) -> None:
        """End the flight that `persist=True` keeps, and release the loaded model. The next call loads it again."""
        self._end_flight()
        while self._backends:
            _, backend = self._backends.popitem()
            backend.close()

    def _with_model(self, given: dict[str, Any]) -> dict[str, Any]:
        """What is not set is left out, so that it does not override a recipe."""
        own = {"model": self.model, "device": self._device}
        return {key: value for key, value in own.items() if value is not None} | given

    def _run_settings[S: (PredictSettings, TrackSettings)](
        self, kind: type[S], source: Any, given: dict[str, Any]
    ) -> tuple[S, bool]:
        """Return the settings of `predict` or `track`, and whether they ask for any file."""
        from foguavnet.api.running import with_arrays

        if "model" in given:
            raise UserError("Give the model to FogUAVNet(...), and not to predict or track.")
        settings = kind.resolve(self._with_model(given) | {"source": with_arrays(source)})
        names_a_folder = bool(given.get("project") or given.get("name"))
        if given.get("save") is None and not (names_a_folder or settings.visualize):
            settings = settings.replace(save=False)
        write = names_a_folder or settings.save or settings.save_txt or settings.save_crop or settings.visualize
        return settings, write

    def _backend(self, settings: DetectorSettings, throughput: bool) -> Backend:
        """Return the loaded model, which is opened once for each way of running it."""
        model = model_of(settings)
        throughput = throughput and (model is None or is_export(model))  # PyTorch runs in one way only
        key = (model, settings.device, throughput, settings.half)
        if key not in self._backends:
            self._backends[key] = open_backend(*key)
        return self._backends[key]

    def _run(self, settings: RunSettings, write: bool, stream: bool, one_pass: bool = False) -> Outputs:
        from foguavnet.api.running import lazy_results, listed_results

        backend = self._backend(settings, favours_throughput(settings.source, bool(settings.tile)))
        prediction = Prediction(settings, backend, write=write, one_pass=one_pass)
        if stream or prediction.source.kind in (Kind.LIVE, Kind.LAZY):
            return lazy_results(prediction, was_asked_for=stream)
        return listed_results(prediction)

    def _continue_flight(self, settings: TrackSettings, write: bool) -> "list[Results]":
        from foguavnet.api.frame_loop import FrameLoop

        backend = self._backend(settings, bool(settings.tile))
        if self._frame_loop is None:
            self._frame_loop = FrameLoop(settings, backend, write)
        else:
            self._frame_loop.adopt(settings, backend, write)
        return self._frame_loop.results(settings)

    def _end_flight(self) -> None:
        if self._frame_loop:
            self._frame_loop.close()
            self._frame_loop = None
