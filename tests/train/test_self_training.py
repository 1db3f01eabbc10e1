"""`target=` for dense heads: what the mean teacher teaches, and that a run does no harm unseen."""

import csv
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from torchvision.ops import box_convert, box_iou

from foguavnet import Detections, FogUAVNet, checkpoint
from foguavnet.commands.train import train
from foguavnet.data.augmentation import Augmentation
from foguavnet.data.batches import collate
from foguavnet.data.dataset import open_dataset
from foguavnet.data.generated import synthetic
from foguavnet.data.sampling import Domain, WindowKey
from foguavnet.data.windows import Windows
from foguavnet.models import loading, self_training
from foguavnet.models.objective import Loss, Objective
from foguavnet.models.self_training import SelfTraining, with_labels
from foguavnet.settings.train import TrainSettings
from foguavnet.train.callbacks import Callbacks
from foguavnet.train.target import read_target
from tests.train.test_train import weights

SHORT = {"imgsz": 640, "crop": 128, "crops": 1, "batch": 4, "epochs": 1, "plots": False}


def rows_of(folder):
    return list(csv.DictReader((folder / "results.csv").read_text().splitlines()))


@pytest.fixture(autouse=True)
def short_burn_in(monkeypatch):
    monkeypatch.setattr(self_training, "BURN_IN_STEPS", 1)


@pytest.fixture
def flights(dataset, video):
    """A video, and a photo that is in the dataset's val split too."""
    Path("flights").mkdir()
    shutil.copy(video, "flights")
    shutil.copy(min((dataset / "images" / "val").iterdir()), "flights/photo.jpg")
    return "flights"


@pytest.mark.parametrize(("ignore_blank", "ignored_in_blank"), [(True, 10 * 20), (False, 4 * 6)])
def test_sure_boxes_are_learnt_and_doubtful_ones_are_ignored(ignore_blank, ignored_in_blank):
    batch = {"batch_idx": torch.zeros(1), "cls": torch.ones(1), "bboxes": torch.full((1, 4), 0.5)}
    batch["ignored"] = torch.zeros(3, 10, 20, dtype=torch.bool)
    sure_and_doubtful = Detections.from_rows([[2, 2, 6, 8, 0.9, 2], [10, 0, 14, 5, 0.2, 0]])
    only_doubtful = Detections.from_rows([[2, 2, 6, 8, 0.2, 0]])
    labelled = with_labels(batch, [sure_and_doubtful, only_doubtful], conf=0.5, ignore_blank=ignore_blank)
    assert labelled["batch_idx"].tolist() == [0, 1]
    assert labelled["cls"].tolist() == [1, 2]
    np.testing.assert_allclose(labelled["bboxes"][1], [0.2, 0.5, 0.2, 0.6])
    assert labelled["ignored"].flatten(1).sum(1).tolist() == [0, 4 * 5, ignored_in_blank]
    assert labelled["ignored"][1, :5, 10:14].all()


class Pupil(Objective):
    """It keeps the batch that it is asked to learn."""

    def loss(self, predictions, batch):
        self.batch = batch
        return Loss(torch.zeros(()), {})


def taught(weights, samples, *, has_labels, step):
    windows = Windows(samples, (640, 640), (384, 640), Augmentation(), cropped=False, clear_zoom=1)
    truth = collate([windows[WindowKey(0, domain=Domain.UNLABELLED)]]).tensors
    unlabelled = truth | {key: truth[key][:0] for key in ("batch_idx", "cls", "bboxes")}
    pupil = Pupil(loading.load(str(weights)))
    SelfTraining(pupil, 0.3, has_labels).loss(None, unlabelled | {"step": torch.tensor(step)})
    return truth, pupil.batch


@pytest.mark.parametrize(("has_labels", "step"), [(True, 1), (False, 0)])
def test_the_teachers_boxes_lie_on_the_objects_as_the_student_sees_them(trained, has_labels, step):
    truth, batch = taught(trained, synthetic.read_synthetic("val").samples[:1], has_labels=has_labels, step=step)
    overlaps = box_iou(*(box_convert(each["bboxes"], "cxcywh", "xyxy") for each in (batch, truth)))
    assert len(overlaps) >= 3
    assert overlaps.amax(dim=1).median() > 0.5


def test_the_teacher_waits_until_the_labels_have_been_learnt_for_a_while(trained):
    _, batch = taught(trained, synthetic.read_synthetic("val").samples[:1], has_labels=True, step=0)
    assert len(batch["cls"]) == 0
    assert batch["ignored"].all()


@pytest.mark.parametrize(("target_look", "are_grey"), [(1, True), (0, False)])
def test_labelled_windows_are_shown_in_the_targets_look(trained, dataset, target_look, are_grey):
    Path("thermal").mkdir()
    cv2.imwrite("thermal/frame.png", synthetic.render(7)[..., 1])
    batches = []
    model = FogUAVNet(trained)
    model.add_callback("on_train_end", lambda trainer: batches.extend(trainer.loader.epoch(0, combine=False)))
    model.train(data=dataset, target="thermal", target_look=target_look, fog="none", **SHORT)
    labelled = batches[0].tensors["img"][: SHORT["batch"]].numpy()
    assert (np.ptp(labelled, axis=3).mean() < 1) == are_grey


def test_best_stays_the_starting_weights_if_adapting_does_harm(trained, dataset, flights, caplog):
    outcome = FogUAVNet(trained).train(data=dataset, target=flights, optimizer="Adam", lr0=0.5, **SHORT)
    before, after = rows_of(outcome.save_dir)
    assert before["epoch"] == "0"
    assert float(after["mAP50"]) < float(before["mAP50"])
    torch.testing.assert_close(weights(outcome.best), weights(trained))
    assert "Adapting did not help" in caplog.text
    assert "1 of the target's images are left out" in caplog.text


def test_with_no_labels_a_run_keeps_its_classes_says_so_and_shows_frames(trained, flights, caplog):
    outcome = FogUAVNet(trained).train(target=flights, **SHORT | {"crop": 0})
    assert checkpoint.load(outcome.best)["model"].names == checkpoint.load(trained)["model"].names
    assert float(rows_of(outcome.save_dir)[0]["target_boxes"]) > 1
    assert "whether adapting helped is not measured" in caplog.text
    assert (outcome.save_dir / "before_after.jpg").is_file()


def test_a_folder_of_photos_and_videos_is_read_with_no_complaint(dataset, flights, tmp_path):
    target = read_target(TrainSettings(target=flights), open_dataset(str(dataset)), tmp_path / "frames")
    assert target.problems == []
    assert {sample.path.parent.name for sample in target.samples} == {"flights", "frames"}


def test_a_batch_may_have_no_unlabelled_window(trained, dataset):
    """With a batch of one, the target's labelled and unlabelled windows take turns."""
    settings = SHORT | {"batch": 1, "accumulate": 2, "fraction": 0.1, "val": False}
    shutil.copytree(dataset / "images" / "train", "site/images")
    shutil.copytree(dataset / "labels" / "train", "site/labels")
    outcome = FogUAVNet(trained).train(data=dataset, target="site", target_labels=0.5, **settings)
    assert float(rows_of(outcome.save_dir)[-1]["box_loss"]) > 0


def test_a_resumed_run_has_the_teacher_of_an_unbroken_one(trained, dataset, flights):
    given = SHORT | {"model": str(trained), "data": str(dataset), "target": flights, "epochs": 2, "target_conf": 0.1}

    def interrupt(trainer):
        if trainer.epoch == 1:
            raise KeyboardInterrupt

    callbacks = Callbacks()
    callbacks.add("on_train_epoch_start", interrupt)
    with pytest.raises(KeyboardInterrupt):
        train(given | {"name": "broken"}, callbacks)
    torch.testing.assert_close(weights(train({"resume": "runs/broken"}).last), weights(train(given).last))


def test_a_model_that_learns_depth_adapts_too(dataset, video):
    settings = SHORT | {"model": "decodet-r18.yaml", "crop": 64, "imgsz": 128, "altitude": 50, "pitch": -60}
    outcome = FogUAVNet().train(data=dataset, target=video, fraction=0.5, **settings)
    assert float(rows_of(outcome.save_dir)[-1]["depth_loss"]) > 0
