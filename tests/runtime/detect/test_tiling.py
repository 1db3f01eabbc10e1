import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foguavnet.runtime.base import boxes
from foguavnet.runtime.base.detections import Detections
from foguavnet.runtime.detect import tiling
from foguavnet.runtime.detect.detector import FrameDetector
from foguavnet.runtime.detect.settings import DetectionSettings
from tests.doubles.white import FindsWhite, with_patches

sides = st.integers(1, 3000)
seeds = st.integers(0, 2**32)


@given(sides, sides, st.integers(200, 900), st.floats(0, 0.75))
def test_windows_cover_the_frame_and_overlap_enough(height, width, tile, overlap):
    found = np.array(tiling.windows((height, width), (tile, tile), overlap))
    for axis, length in enumerate((width, height)):
        starts, ends = np.unique(found[:, axis]), np.unique(found[:, axis + 2])
        assert (starts[0], ends[-1]) == (0, length)
        assert (ends[:-1] - starts[1:] >= overlap * tile - 1).all()


@given(seeds)
def test_tiling_finds_each_object_once_whatever_seams_cut_it(seed):
    rng, frame = np.random.default_rng(seed), np.zeros((512, 512, 3), np.uint8)
    small = [(x, y, x + 10, y + 12) for y in (20, 100, 180) for x in range(5, 470, 45)]
    truth = np.array([*small, (60, 260, 330, 450)]) + np.tile(rng.integers(0, 25, 2), 2)  # the last outgrows a window
    for left, top, right, bottom in truth:
        frame[top:bottom, left:right] = 255
    found = FrameDetector(FindsWhite(), DetectionSettings(tile=128))(frame)
    assert len(FrameDetector(FindsWhite())(frame)) == 1
    assert len(found) == len(truth)
    assert boxes.iou(truth, found.xyxy).max(1).min() > 0.9


def test_the_whole_frame_adds_only_what_is_large_or_lies_across_a_seam():
    """The frame shrinks to a quarter, so an object is large from 128 of its pixels up."""
    windows = [(0, 0, 2000, 1000), (0, 0, 1020, 1000), (980, 0, 2000, 1000)]
    left_to_windows = [[100, 100, 220, 220], [1970, 0, 2000, 30], [985, 100, 1015, 130]]
    kept = [[100, 300, 230, 430], [970, 100, 1030, 130], [981, 100, 1019, 130]]
    found = Detections(left_to_windows + kept, [0.9] * 6, [0] * 6, ["car"])
    assert tiling.beyond_windows(found, windows, (256, 500)).xyxy.tolist() == kept


def test_specks_that_blur_into_an_object_in_the_whole_frame_are_not_reported():
    specks = [(x, y, x + 3, y + 3) for x in range(20, 60, 4) for y in range(20, 60, 4)]
    frame = with_patches((512, 512), specks)
    assert len(FrameDetector(FindsWhite())(frame)) == 1
    assert len(FrameDetector(FindsWhite(), DetectionSettings(tile=128))(frame)) == 0


def test_a_part_that_a_seam_has_cut_is_dropped_where_the_next_window_sees_nothing():
    windows = [(0, 0, 200, 100), (0, 0, 120, 100), (80, 0, 200, 100)]
    in_the_overlap, reaching_out_of_it = [110, 10, 120, 20], [60, 50, 120, 70]
    cut = Detections([in_the_overlap, reaching_out_of_it], [0.9, 0.9], [0, 0], ["car"])
    merged = tiling.merge([cut[:0], cut, cut[:0]], windows, iou=0.5, agnostic=None)
    assert merged.xyxy.tolist() == [reaching_out_of_it]


LARGE = {"size_hw": (736, 1280)}


@pytest.mark.parametrize(
    ("model", "frame_hw", "is_tiled"),
    [
        *[(dict(LARGE, source_side=side), hw, False) for side in (1400, 2000) for hw in ((720, 1280), (1080, 1920))],
        (dict(LARGE, source_side=1400), (1080, 1440), False),
        (dict(LARGE, source_side=2000), (2160, 3840), True),
        (dict(LARGE, source_side=2000), (1920, 1080), True),
        (dict(LARGE, source_side=2000, fixed_size=False), (1920, 1080), False),
        (dict(LARGE, source_side=2000), (640, 480), False),
        ({"size_hw": (640, 640)}, (1080, 1920), False),
        ({"size_hw": (384, 640)}, (3000, 4000), True),
        ({"size_hw": (512, 640), "source_side": 640}, (1024, 1280), True),
        ({"size_hw": (2176, 3840), "source_side": 1400}, (2160, 3840), False),
    ],
)
def test_a_frame_is_tiled_only_where_one_pass_would_shrink_it_far_more_than_training_did(model, frame_hw, is_tiled):
    frame = np.zeros((*frame_hw, 3), np.uint8)
    (detected,) = FrameDetector(FindsWhite(**model)).detect([frame], tile_if_large=True)
    assert (len(detected.input_shapes) > 1) == is_tiled


def test_a_landscape_export_finds_in_a_portrait_frame_what_a_free_input_does():
    truth = [(x, y, x + 10, y + 10) for x in (20, 90, 150) for y in range(15, 300, 45)]
    frame = with_patches((320, 180), truth)
    free, fixed = (FrameDetector(FindsWhite((96, 160), fixed_size)) for fixed_size in (False, True))
    assert (len(free(frame)), len(fixed(frame))) == (len(truth), 0)
    assert len(fixed.detect([frame], tile_if_large=True)[0].detections) == len(truth)


def test_tile_0_turns_tiling_off():
    detector = FrameDetector(FindsWhite(source_side=128), DetectionSettings.resolve({"tile": "0"}))
    assert len(detector.detect([np.zeros((900, 900, 3), np.uint8)], tile_if_large=True)[0].input_shapes) == 1


def test_memory_does_not_grow_with_the_number_of_windows():
    def peak(side):
        frame = np.zeros((side, side, 3), np.uint8)
        detector = FrameDetector(FindsWhite((256, 256)), DetectionSettings(tile=32))
        tracemalloc.start()
        windows = len(detector.detect([frame])[0].input_shapes)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return windows, used

    (few, small), (many, large) = peak(200), peak(600)
    assert many > 8 * few
    assert large - small < 0.1 * (many - few) * 256 * 256 * 3


@pytest.mark.parametrize(("cut_class", "is_kept"), [("van", False), ("person", True)])
def test_a_part_that_a_seam_has_cut_is_dropped_only_inside_a_box_that_may_be_the_same_object(cut_class, is_kept):
    names = ["bus", cut_class]
    whole = Detections([[60, 10, 140, 50]], [0.9], [0], names)
    cut = Detections([[90, 20, 100, 40]], [0.8], [1], names)
    merged = tiling.merge([whole, cut], [(0, 0, 200, 100), (0, 0, 100, 100)], iou=0.5, agnostic=None)
    assert merged.classes.tolist() == ([0, 1] if is_kept else [0])
