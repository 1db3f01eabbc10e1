"""`label`: which frames it picks, how it labels them, and the dataset that it writes and adds to."""

import json
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foguavnet import Detections, FogUAVNet, UserError
from foguavnet.data import footage
from foguavnet.data.dataset import open_dataset
from foguavnet.data.generated import synthetic
from foguavnet.label import label_studio
from foguavnet.label.folder import LabelFolder
from foguavnet.label.prelabelling import prelabel
from foguavnet.runtime.base import boxes


def write_video(path, images, key_interval, rate=5):
    with av.open(str(path), "w") as container:
        options = {"g": str(key_interval), "sc_threshold": "0", "preset": "veryfast", "crf": "16"}
        stream = container.add_stream("libx264", rate=rate, options=options)
        stream.codec_context.height, stream.codec_context.width = images[0].shape[:2]
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="bgr24")))
        container.mux(stream.encode())


@pytest.fixture
def flights():
    """Two videos of one name that each hover over three scenes, and a folder of two photos."""
    for card, first in (("a", 20_000), ("b", 20_003)):
        Path("flights", card).mkdir(parents=True)
        scenes = [synthetic.render(seed) for seed in range(first, first + 3)]
        write_video(f"flights/{card}/DJI_0001.MP4", [scene for scene in scenes for _ in range(10)], key_interval=5)
    for seed in (20_006, 20_007):
        cv2.imwrite(f"flights/photo {seed}.png", synthetic.render(seed))
    return "flights"


def files_in(folder):
    return {path: path.read_bytes() for kind in ("images", "labels") for path in Path(folder, kind).rglob("*.*")}


def test_each_scene_is_picked_once_and_labelled_with_its_objects(exported, flights):
    outcome = FogUAVNet(exported).label(flights, frames=50)
    dataset = open_dataset("my-dataset")
    splits = {name: dataset.read(name) for name in ("train", "val")}
    assert outcome.added == 8
    assert not any(split.problems for split in splits.values())

    seeds = []
    overlaps = []
    for sample in splits["train"].samples + splits["val"].samples:
        seed = min(range(20_000, 20_008), key=lambda seed: cv2.norm(synthetic.render(seed), sample.image()))
        seeds.append(seed)
        overlaps += boxes.iou(sample.boxes, synthetic.layout(seed).boxes).max(axis=1).tolist()
    assert sorted(seeds) == list(range(20_000, 20_008))
    assert np.median(overlaps) > 0.6

    sides = [{sample.path.name.split("_")[0] for sample in split.samples} for split in splits.values()]
    assert sorted(map(len, sides)) == [1, 2]
    assert not sides[0] & sides[1]
    assert "model's guesses" in Path("my-dataset/README.md").read_text()


def test_a_second_round_adds_other_frames_and_keeps_corrected_labels(exported, flights):
    model = FogUAVNet(exported)
    model.label(flights, frames=3, output="flights/set")
    next(Path("flights/set/labels").rglob("*.txt")).write_text("0 0.5 0.5 0.1 0.1\n")
    first_round = files_in("flights/set")
    assert model.label(flights, frames=50, output="flights/set").added == 5
    assert first_round.items() <= files_in("flights/set").items()
    with pytest.raises(UserError, match="no readable frame that is not in"):
        model.label(flights, output="flights/set")


def test_footage_past_the_limit_is_thinned_and_still_gives_each_scene_once(exported, flights, monkeypatch):
    """Every second frame of the 14 is kept, and each of the videos' scenes lasts for two."""
    monkeypatch.setattr("foguavnet.commands.label.MAX_CANDIDATES", 8)
    assert FogUAVNet(exported).label(flights, frames=50).added == 7


def test_a_users_folder_and_other_classes_are_refused(exported, flights):
    with pytest.raises(UserError, match="label did not write it"):
        FogUAVNet(exported).label(flights, output="flights/a")
    FogUAVNet(exported).label(flights, frames=1)
    with pytest.raises(UserError, match="other classes"):
        FogUAVNet().label(flights)


def test_a_later_round_follows_the_classes_that_data_yaml_has_now(tmp_path):
    """The user may have added or reordered classes while correcting the labels."""
    LabelFolder(tmp_path / "set", ["car", "person"]).describe()
    (tmp_path / "set/data.yaml").write_text("names: [car, person, boat]")
    for names in (["car", "person"], ["car", "person", "boat"]):
        assert LabelFolder(tmp_path / "set", names).round == 1
    (tmp_path / "set/data.yaml").write_text("names: [person, car]")
    with pytest.raises(UserError, match="other classes than this model: person, car"):
        LabelFolder(tmp_path / "set", ["car", "person"])


def test_a_file_that_cannot_be_read_is_named(exported, flights, caplog):
    Path("flights/broken.mp4").write_bytes(b"no video")
    assert FogUAVNet(exported).label(flights, frames=1).failed == 1
    assert "broken.mp4" in caplog.text


def test_label_studio_gets_percentages_and_names_as_text():
    """This is our reading of Label Studio's documented import format. The program itself takes no part."""
    names = ['<b>"car"&']
    entry = SimpleNamespace(image="images/train/a b.jpg", model="m.pt")
    task = label_studio.task(entry, (100, 200), Detections.from_rows([[20, 10, 60, 60, 0.5, 0]], names))
    label_studio.write_round(Path("set"), 1, [task], names)
    (written,) = json.loads(Path("set/label-studio/round1.json").read_text())
    assert written["data"]["image"] == "/data/local-files/?d=set/images/train/a%20b.jpg"
    expected = {"x": 10, "y": 10, "width": 20, "height": 50, "rotation": 0, "rectanglelabels": names}
    assert written["predictions"][0]["result"][0]["value"] == expected
    assert ElementTree.parse("set/label-studio/config.xml").find(".//Label").get("value") == names[0]


def test_the_mirror_image_and_the_next_frames_vote():
    """The first box is in both views and is a van later on, and the second is in one view only."""
    names = ["car", "van"]
    answers = iter(
        [
            [[[10, 10, 30, 30, 0.6, 0], [60, 60, 80, 80, 0.4, 0]], [[68, 10, 88, 30, 0.2, 0]]],
            [[[10, 10, 30, 30, 0.8, 1]]],
        ]
    )

    def detect(*_, **__):
        return [SimpleNamespace(detections=Detections.from_rows(rows, names)) for rows in next(answers)]

    image = np.zeros((100, 100, 3), np.uint8)
    found = prelabel([(0.0, image), (0.04, image)], SimpleNamespace(detect=detect), conf=0.25)
    np.testing.assert_allclose(found.to_rows(), [[10.5, 10, 30.5, 30, 0.6, 1]], atol=1e-5)


@pytest.mark.parametrize("key_interval", [5, 250])
def test_a_video_gives_a_frame_a_second_whichever_frames_are_key_frames(key_interval):
    write_video("ramp.mp4", [np.full((32, 32, 3), 20 + 10 * number, np.uint8) for number in range(23)], key_interval)
    found = list(footage.scan([Path("ramp.mp4")], on_error=pytest.fail))
    assert [moment.number for moment, _ in found] == [0, 5, 10, 15, 20]
    for moment, image in found:
        again = [pixels for _, pixels in moment.pictures(following=1)]
        expected = 20 + 10 * np.array([moment.number, moment.number, moment.number + 1])
        np.testing.assert_allclose([each.mean() for each in (image, *again)], expected, atol=4.5)


@given(st.integers(0, 200), st.integers(2, 30))
def test_thinning_keeps_evenly_spaced_items_within_its_limit(count, most):
    discarded = []
    kept = footage.thinned(range(count), most, discarded.append)
    assert min(count, most // 2) <= len(kept) <= most
    assert len(set(np.diff(kept).tolist())) <= 1
    assert sorted(kept + discarded) == list(range(count))
