"""Choosing the frames to label: at even intervals, and with no near-duplicates.

Choosing by scene and by the model's doubt trained a worse model. docs/benchmarks.md has the figures.
"""

import numpy as np

from foguavnet.data import flights

SAME_PICTURE = 0.8  # Above this similarity of their textures, at the best shift, two frames are near-duplicates.
GOLDEN_SECTION = (5**0.5 - 1) / 2  # Steps of this size keep falling into the widest gaps that earlier ones left.


def pick(candidates: list[np.ndarray], count: int, labelled: list[np.ndarray], round_number: int) -> list[int]:
    """Return the indices of up to `count` candidates, in ascending order.

    The pictures are from `flights.small_grey`, and `labelled` are those of the rounds before `round_number`.
    The places of near-duplicates are spread over the frames that have not been tried.
    """
    offset = round_number * GOLDEN_SECTION % 1
    spectra = [flights.texture_spectrum(grey) for grey in labelled]
    untried = np.arange(len(candidates))
    picked: list[int] = []
    while wanted := min(count - len(picked), len(untried)):
        places = ((np.arange(wanted) + offset) * len(untried) / wanted).astype(int)
        for index in untried[places].tolist():
            spectrum = flights.texture_spectrum(candidates[index])
            if not spectra or flights.similarities(spectrum, np.stack(spectra)).max() < SAME_PICTURE:
                picked.append(index)
                spectra.append(spectrum)
        untried = np.delete(untried, places)
    return sorted(picked)
