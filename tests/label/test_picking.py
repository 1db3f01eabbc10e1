"""Which frames `label` picks."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from foguavnet.data import flights
from foguavnet.label.picking import pick

SCENES = list(np.random.default_rng(0).integers(0, 256, (60, flights.SIDE, flights.SIDE), dtype=np.uint8))


def test_frames_are_picked_at_even_intervals():
    assert pick(SCENES, 6, [], round_number=1) == [6, 16, 26, 36, 46, 56]


def test_a_second_round_falls_between_the_frames_of_the_first():
    first = pick(SCENES, 6, [], round_number=1)
    others = [index for index in range(len(SCENES)) if index not in first]
    second = pick([SCENES[index] for index in others], 6, [SCENES[index] for index in first], round_number=2)
    assert np.diff(sorted(first + [others[place] for place in second])).min() >= 3


@given(st.lists(st.integers(0, 11), min_size=1, max_size=40), st.integers(1, 15), st.integers(0, 3))
def test_no_scene_is_picked_twice_and_none_that_is_needed_is_left_out(footage, count, labelled):
    picked = pick([SCENES[scene] for scene in footage], count, SCENES[:labelled], round_number=1)
    new_scenes = set(footage) - set(range(labelled))
    assert {footage[index] for index in picked} <= new_scenes
    assert len({footage[index] for index in picked}) == len(picked) == min(count, len(new_scenes))
