"""The folder that a training run writes into."""

from pathlib import Path

from foguavnet.runtime.base.errors import UserError
from foguavnet.runtime.base.files import new_run, user_path
from foguavnet.settings.train import TrainSettings

PLAN = "stages.yaml"  # This is a recipe, and what a resumed run of several stages goes on with.
LAST = "weights/last.pt"
START = "weights/start.pt"  # Only a run that needs its starting weights again keeps them.

_OF_A_STAGE = (
    "weights/best.pt",
    START,
    LAST,
    "before_after.jpg",
    "weights/epoch*.pt",
    "results.*",
    "train_batch*.jpg",
    "problems-*.txt",
    "tensorboard/events.*",
)
RESULTS = (PLAN, *_OF_A_STAGE, *(f"stage*/{pattern}" for pattern in _OF_A_STAGE))


def new_folder(stages: list[TrainSettings]) -> Path:
    """Create a run's folder. With `exist_ok`, remove an earlier run's results, unless this one starts from them."""
    first = stages[0]
    if first.exist_ok:
        folder = user_path(first.project) / first.name
        replaced = {path.resolve() for pattern in RESULTS for path in folder.glob(pattern)}
        for name in (name for stage in stages for name in (stage.model, stage.pretrained, stage.teacher)):
            if isinstance(name, str) and user_path(name).resolve() in replaced:
                raise UserError(
                    f"exist_ok=True would replace the checkpoint that this run starts from, {name}. "
                    "Choose another name=."
                )
    return new_run(first.project, first.name, first.exist_ok, stale=RESULTS)
