"""Colour transfer from a target's pictures to labelled ones."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foguavnet.data.look import Look


def colourful(seed, mean=(120, 120, 120), spread=25):
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=(240, 240, 1))
    return (mean + spread * (shared + 0.5 * rng.normal(size=(240, 240, 3)))).clip(0, 255).astype(np.uint8)


def grey(image):
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)


def share_of_negatives(look, image):
    rng = np.random.default_rng(0)
    shown = (look.apply(image, rng) for _ in range(100))
    return np.mean([np.corrcoef(grey(image).ravel(), grey(each).ravel())[0, 1] < 0 for each in shown])


@given(st.integers(0, 100), st.tuples(*[st.integers(90, 170)] * 3), st.integers(4, 20))
def test_an_image_takes_the_targets_mean_and_covariance(seed, mean, spread):
    target = colourful(seed + 1, mean, spread)
    shown = Look([target]).apply(colourful(seed), np.random.default_rng(0)).reshape(-1, 3)
    np.testing.assert_allclose(shown.mean(axis=0), target.mean(axis=(0, 1)), atol=1.5)
    np.testing.assert_allclose(np.cov(shown.T), np.cov(target.reshape(-1, 3).T), rtol=0.12)


def test_only_a_colour_image_becomes_a_negative_and_only_for_a_grey_target():
    thermal = Look([grey(colourful(1))])
    assert share_of_negatives(thermal, colourful(0)) == pytest.approx(0.8, abs=0.1)
    assert share_of_negatives(thermal, grey(colourful(0))) == 0
    assert share_of_negatives(Look([colourful(1)]), colourful(0)) == 0


def test_fog_with_some_colourless_parts_is_not_taken_for_thermal():
    foggy = colourful(1, mean=(200, 200, 200), spread=4)
    assert share_of_negatives(Look([foggy, grey(foggy), grey(foggy)]), colourful(0)) == 0


def test_a_flat_image_stays_flat():
    shown = Look([colourful(1)]).apply(np.full((32, 32, 3), 77, np.uint8), np.random.default_rng(0))
    assert np.ptp(shown, axis=(0, 1)).tolist() == [0, 0, 0]
