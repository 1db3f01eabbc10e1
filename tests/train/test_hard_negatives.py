from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from foguavnet import FogUAVNet, UserError
from foguavnet.data.augmentation import Augmentation
from foguavnet.data.dataset import open_dataset
from foguavnet.data.sample import Ignored, Sample
from foguavnet.data.sampling import WindowKey
from foguavnet.data.windows import Windows
from foguavnet.runtime.base import boxes
from foguavnet.runtime.base.detections import Detections
from foguavnet.train.hard_negatives import as_places, false_alarms, find_false_alarms
from foguavnet.train.ranks import Ranks
from tests.train.test_train import TINY, weights


def detections(xyxy, scores):
    return Detections(np.array(xyxy, np.float32), np.array(scores, np.float32), np.zeros(len(scores), int), ["car"])


def test_only_a_box_on_background_is_a_false_alarm():
    ignored = Ignored(regions=np.array([[200.0, 0, 300, 100]]))
    sample = Sample(Path("a.png"), (100, 400), np.array([[0.0, 0, 20, 20]]), np.array([1]), ignored=ignored)
    found = {
        "of another class": [0, 0, 20, 20],
        "half on the object": [10, 0, 30, 20],
        "in the ignored region": [220, 20, 240, 40],
        "a tenth on the object": [18, 0, 38, 20],
        "alone": [100, 50, 120, 70],
    }
    alarms = false_alarms(detections(list(found.values()), [0.5] * 5), sample)
    assert alarms.xyxy.tolist() == [found["a tenth on the object"], found["alone"]]


def test_a_false_alarm_is_drawn_by_the_square_of_its_score():
    places = as_places([(3, detections([[0, 0, 9, 9]], [0.6])), (7, detections([[0, 0, 9, 9]], [0.2]))])
    rng = np.random.default_rng(0)
    assert np.mean([places.draw(rng).image == 3 for _ in range(2000)]) == pytest.approx(0.9, abs=0.02)


def test_the_asked_share_of_crops_shows_the_false_alarm_and_none_labels_it():
    image = np.zeros((1000, 2000, 3), np.uint8)
    image[800:820, 1700:1720] = 255
    cv2.imwrite("a.png", image)
    samples = [Sample(Path("a.png"), (1000, 2000), np.array([[50, 50, 70, 70]], np.float32), np.array([0]))]
    places = as_places([(0, detections([[1700, 800, 1720, 820]], [0.5]))])
    windows = Windows(
        samples, (2000, 2000), (64, 64), Augmentation(hard_negatives=0.4), cropped=True, false_alarms=places
    )
    windows.images.cache(shared=False)
    showing = [window for number in range(500) if (window := windows[WindowKey(number)]).image.any()]
    assert len(showing) / 500 == pytest.approx(0.4, abs=0.05)
    assert not any(len(window.boxes) + len(window.ignored) for window in showing)


def test_objects_whose_labels_are_taken_away_become_the_false_alarms(trained, dataset):
    samples = open_dataset(str(dataset)).read("train").samples
    places = find_false_alarms(trained, [*samples[:2], samples[2].unlabelled(), *samples[3:]], 640, Ranks(["cpu"]))
    rng = np.random.default_rng(0)
    drawn = [places.draw(rng) for _ in range(200)]
    on_objects = [image == 2 and boxes.iou(box[None], samples[2].boxes).max() > 0.3 for image, box in drawn]
    assert np.mean(on_objects) > 0.5


def test_a_run_resumes_to_the_same_weights(trained, dataset):
    settings = TINY | {"model": trained, "data": dataset, "epochs": 2, "val": False, "hard_negatives": 0.5}
    stopped = FogUAVNet()
    stopped.add_callback("on_model_save", lambda trainer: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        stopped.train(**settings, name="stopped")
    resumed, whole = FogUAVNet().train(resume="runs/stopped"), FogUAVNet().train(**settings)
    torch.testing.assert_close(weights(resumed.last), weights(whole.last))

    without = weights(FogUAVNet().train(**settings | {"hard_negatives": 0}).last)
    assert not torch.equal(without["model.1.conv.weight"], weights(whole.last)["model.1.conv.weight"])


def test_weights_that_report_nothing_still_train(dataset):
    assert FogUAVNet().train(data=dataset, **TINY, hard_negatives=1).best.is_file()


def test_whole_images_are_refused(dataset):
    with pytest.raises(UserError, match="needs crop="):
        FogUAVNet().train(data=dataset, **TINY | {"crop": 0}, hard_negatives=0.3)
