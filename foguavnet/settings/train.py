"""The settings of `train`, in groups that the parts of the trainer take."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from foguavnet.fog.names import FogName
from foguavnet.runtime.base.checks import Size, flag, integer, number, size, words
from foguavnet.runtime.base.checks import fraction as share  # `fraction` is a setting here
from foguavnet.runtime.base.settings import option
from foguavnet.runtime.commands.settings import RunFolderSettings
from foguavnet.settings.base import DataclassSettings, one_of
from foguavnet.settings.dataset import DataSettings
from foguavnet.settings.shipped import STARTER
from foguavnet.settings.weather import WeatherSettings, fog_name

NO_DATA = "none"  # With data=none, a run learns from target= alone.

type Optimizer = Literal["Muon", "AdamW", "Adam", "SGD"]
type DepthLoss = Literal["sir", "sir-eq5", "l1", "smoothl1", "mse"]


def _flag_or_path(value: Any) -> bool | str:
    try:
        return flag(value)
    except ValueError:
        return str(value)


def _cache(value: Any) -> bool:
    return str(value).lower() == "ram" or flag(value)


def _crop(value: Any) -> int:
    return 0 if str(value).lower() in ("0", "false") else integer(64, 8192)(value)


def _epochs(value: Any) -> list[int]:
    return [integer(1)(word) for word in words(value)]


class StartSettings(DataclassSettings):
    """What a run starts from."""

    cfg: str | None = option(None, str, "a recipe: a shipped name or a YAML file of these arguments")
    model: str = option(STARTER, str, "a model YAML, or a checkpoint to fine-tune")
    pretrained: bool | str | None = option(
        None, _flag_or_path, "a file to load what fits from; True fetches a timm backbone's; False loads nothing"
    )
    resume: bool | str = option(False, _flag_or_path, "a run's folder or last.pt; True for the newest run")


class SampleSettings(DataSettings):
    """Which images a run learns from."""

    holdout: float = option(0.0, number(0, 0.5), "validate on this share of train, split by sequence, and not on val")
    fraction: float = option(1.0, number(1e-6, 1), "train on this share of the images")
    classes: list[str] | None = option(None, words, "learn only these classes, by name or number")
    single_cls: bool = option(False, flag, "learn all the objects as one class")
    target: bool | str = option(
        False, _flag_or_path, "unlabelled photos and videos to adapt to: a folder or a list; True for the dataset's"
    )
    target_labels: float = option(0.0, share, "the share of the target's images whose labels may be used")
    target_conf: float = option(0.3, share, "a mean teacher's boxes are learnt from this score up")
    target_look: float = option(
        0.8, share, "with a mean teacher, the share of labelled windows in the target's colours"
    )


class WindowSettings(DataclassSettings):
    """How images become the windows of a batch."""

    batch: int = option(16, integer(1), "windows in a batch, over all devices")
    accumulate: int = option(1, integer(1), "batches whose gradients are added up for one step")
    imgsz: Size = option(640, size, "the long side that inference will use, or height,width")
    crop: int = option(0, _crop, "train on windows of this side, cut at the scale of imgsz; 0 for whole images")
    crops: int | None = option(None, integer(1), "windows for each image in an epoch; by default, as many as cover it")
    balance: float = option(0.5, share, "how far crops favour rare classes: 0 not at all, 1 to equal shares")
    hard_negatives: float = option(0.0, share, "the share of crops on the starting weights' false alarms")


class TrainingFogSettings(WeatherSettings):
    """The fog that is added to the windows."""

    fog: FogName | None = option(
        None, fog_name, "the fog recipe, drawn afresh for each window: the dataset's, or else varied"
    )
    fog_p: float | None = option(None, share, "the share of windows with fog: 0.6, or 1 for the dataset's own fog")


class AugmentationSettings(DataclassSettings):
    """The random changes of geometry, colour and picture quality."""

    scale: float = option(0.3, number(0, 0.9), "zoom by 1 ± this")
    translate: float = option(0.1, share, "shift whole images by up to this share")
    degrees: float = option(0.0, number(0, 180), "rotate by up to this angle")
    fliplr: float = option(0.5, share, "chance of a left-right flip")
    flipud: float = option(0.0, share, "chance of an up-down flip")
    hsv_h: float = option(0.015, share, "turn the hue by up to this share of the circle")
    hsv_s: float = option(0.4, share, "scale the saturation by 1 ± this")
    hsv_v: float = option(0.3, share, "scale the brightness by 1 ± this")
    mosaic: float | None = option(None, share, "chance that a window is made of four images: 0.5, or 0 with crop=")
    mixup: float = option(0.0, share, "chance that a window is blended with another")
    copy_paste: float = option(0.0, share, "chance that another window's objects are pasted into a window")
    close_mosaic: int = option(10, integer(), "last epochs with no mosaic, mixup or copy-paste")
    blur: float | None = option(None, share, "chance of defocus or motion blur: 0.1 in varied fog, and otherwise 0")
    low_light: float | None = option(None, share, "chance of a dim, noisy window: 0.08 in varied fog, and otherwise 0")
    codec: float | None = option(None, share, "chance of H.264 damage: 0.25 in varied fog, and otherwise 0")


class OptimizerSettings(DataclassSettings):
    """How long a run is, and how its weights are updated."""

    epochs: int = option(50, integer(1), "passes over the data")
    time: float | None = option(None, number(1e-4), "hours to train for, in place of epochs")
    patience: int = option(100, integer(), "stop after this many epochs with no better score; 0 never stops")
    optimizer: Optimizer = option("Muon", one_of(Optimizer), "Muon, AdamW, Adam or SGD")
    lr0: float | None = option(
        None, number(), "the peak learning rate: 0.004, or 0.002 for DeCoDet and 0.001 for RT-DETR"
    )
    backbone_lr: float = option(1.0, number(), "the backbone's rate, as a share of that")
    lrf: float = option(0.01, share, "the final rate, as a share of lr0")
    cos_lr: bool = option(False, flag, "decay along a cosine, not a line")
    lr_steps: list[int] | None = option(
        None, _epochs, "in place of a decay, divide the rate by 10 after each of these epochs: 8,11"
    )
    momentum: float = option(0.9, number(0, 0.9999), "momentum, or Adam's beta1")
    weight_decay: float | None = option(None, number(), "0.05 for Muon and AdamW, 0.0005 for Adam and SGD")
    warmup_epochs: float = option(0.5, number(), "epochs over which the rate rises from 0")
    max_grad_norm: float = option(10.0, number(1e-6), "longer gradients are scaled down to this")
    ema: float = option(0.02, share, "save weights averaged over about this share of the steps so far")
    freeze: int = option(
        0, integer(), "freeze this many layers from the start; a ResNet's stem and stages are one each"
    )
    freeze_bn: int = option(0, integer(), "fix only the BatchNorm statistics of this many")


class LossSettings(DataclassSettings):
    """The gains and forms of the families' losses."""

    box: float = option(7.5, number(), "gain of the box loss, for YOLO-style heads")
    cls: float = option(1.5, number(), "gain of their class loss")
    dfl: float = option(1.5, number(), "gain of their distribution (or L1) loss")
    depth_gain: float = option(0.2, number(), "DeCoDet: gain of the depth loss")
    depth_loss: DepthLoss = option("sir", one_of(DepthLoss), "sir, sir-eq5, l1, smoothl1 or mse")
    adversarial: float = option(1.0, number(), "RT-DETR with target=: gain of each discriminator's loss")
    coral: float = option(2.0, number(), "RT-DETR with target=: gain of CORAL")


class TeacherSettings(DataclassSettings):
    """Distillation from a model that is already trained."""

    teacher: str | None = option(None, str, "a checkpoint with the same classes, whose predictions are learnt too")
    teacher_zoom: int = option(1, integer(1, 4), "the teacher sees each window without fog, this many times as large")
    teacher_gain: float = option(1.0, number(), "gain of the loss on the teacher's predictions")


class ProcessSettings(DataclassSettings):
    """What a run computes on, and what it measures and keeps on the way."""

    val: bool = option(True, flag, "validate during the run, not only at its end")
    val_period: int = option(1, integer(1), "epochs between validations")
    val_fog: FogName | None = option(None, fog_name, "the fog recipe for validation: the dataset's, or else none")
    device: list[str] | None = option(None, words, "cpu, mps, a GPU such as 0, or several such as 0,1")
    amp: bool = option(True, flag, "mixed precision, where the device is faster with it")
    workers: int | None = option(None, integer(), "loading processes; by default none on a CPU and up to 8 for a GPU")
    cache: bool = option(True, _cache, "keep decoded images in memory, if they fit in half of what is free")
    seed: int = option(0, integer(), "seeds the weights and the augmentation")
    save_period: int = option(0, integer(), "also keep the weights of every n-th epoch")
    plots: bool = option(True, flag, "draw curves and sample batches")


class TrainSettings(
    StartSettings,
    SampleSettings,
    WindowSettings,
    TrainingFogSettings,
    AugmentationSettings,
    OptimizerSettings,
    LossSettings,
    TeacherSettings,
    ProcessSettings,
    RunFolderSettings,
):
    """All the settings of one stage of a run."""

    name: str = "train"

    refused: ClassVar[Mapping[str, str]] = {
        "nbs": "Give accumulate=, the number of batches in a step.",
        "rect": "Whole images always train at their usual shape. Leave it out.",
        "multi_scale": "scale= varies the size of the objects, and costs nothing. Try scale=0.5.",
        "half": "amp=True, which is the default, trains in mixed precision.",
        "deterministic": "A run on a CPU always repeats for the same seed=. Leave it out.",
        "save": "A run always saves best.pt and last.pt. save_period= keeps more.",
        "shear": "Of the geometric changes, there are scale=, translate=, degrees=, fliplr= and flipud=.",
        "perspective": "Of the geometric changes, there are scale=, translate=, degrees=, fliplr= and flipud=.",
    }
