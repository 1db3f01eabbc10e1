"""Large frames: overlapping windows, and one list of boxes from them."""

import math
from typing import List, Optional, Sequence, Tuple

import numpy as np

from ..backends.card import Card
from ..base import boxes
from ..base.detections import Detections
from .letterbox import Window
from .nms import nms, rival_groups

SEAM_PX = 2.0  # a box this close to a window's inner edge was probably cut by it
COVERED = 0.6  # a cut box is dropped when this share of it lies in a whole box
LARGE_PX = 32  # in the input of the whole-frame pass: an object with a shorter mean side is left to the windows
MAX_SHRINK = 1.5  # a frame is tiled where one pass would make its objects this many times too small
# For a model that does not say how large its training images were. This is VisDrone's smaller size, and the smallest
# for which 1080p video still gets one pass.
SOURCE_SIDE = 1400


def tile_side(frame_hw: Tuple[int, int], input_hw: Tuple[int, int], card: Card) -> Optional[int]:
    """Return the long side of the windows that a frame needs, or None if one pass at `input_hw` is enough.

    One pass can be too coarse in two ways: the frame is much larger than the training images, or its shape fits the
    input badly, as a portrait frame fits a landscape export.
    """
    input_side = max(input_hw)
    one_pass_scale = min(input_hw[0] / frame_hw[0], input_hw[1] / frame_hw[1])
    # A smaller imgsz= asks for less detail. A larger one does not make the training images any finer.
    training_scale = min(input_side, max(card.size_hw)) / (card.source_side or SOURCE_SIDE)
    fitted_scale = input_side / max(frame_hw)  # in an input of the frame's own shape
    wanted_scale = min(1.0, max(training_scale, fitted_scale))
    if wanted_scale <= MAX_SHRINK * one_pass_scale:
        return None
    return round(input_side / wanted_scale)


def windows(frame_hw: Sequence[int], tile_hw: Tuple[int, int], overlap: float) -> List[Window]:
    """Return the fewest equal windows, evenly spread, that cover the frame and overlap by at least `overlap`."""
    rows = _spans(frame_hw[0], tile_hw[0], overlap)
    columns = _spans(frame_hw[1], tile_hw[1], overlap)
    return [(left, top, right, bottom) for top, bottom in rows for left, right in columns]


def beyond_windows(found: Detections, windows: Sequence[Window], input_hw: Tuple[int, int]) -> Detections:
    """Return those of the whole frame's detections that are large, or that no other window shows whole.

    The windows see every other object in more detail, so a box that they do not confirm is usually a false alarm.
    `windows` begins with the whole frame, which went into an input of `input_hw`.
    """
    frame = windows[0]
    scale = min(input_hw[0] / frame[3], input_hw[1] / frame[2])
    is_large = boxes.area(found.xyxy) * scale**2 >= LARGE_PX**2
    return found[is_large | ~_is_shown_whole(found.xyxy, windows)]


def merge(found: Sequence[Detections], windows: Sequence[Window], iou: float, agnostic: Optional[bool]) -> Detections:
    """Join the detections of a frame's windows, of which the first is the whole frame.

    Whole boxes compete by NMS. A box that a seam has cut survives only where no window saw its object whole.
    """
    is_cut = np.concatenate([_is_cut(part.xyxy, window, windows[0]) for part, window in zip(found, windows)])
    everything = Detections.concatenate(found)
    whole = nms(everything[~is_cut], iou, agnostic)
    cut = everything[is_cut]
    cut = cut[~_is_shown_whole(cut.xyxy, windows)]  # The window that shows more of that place decides.
    return nms(Detections.concatenate([whole, cut[~_is_covered(cut, whole, agnostic)]]), iou, agnostic)


def _spans(length: int, tile: int, overlap: float) -> List[Tuple[int, int]]:
    """Return the start and end of each window along one axis."""
    tile = min(tile, length)
    gaps = math.ceil((length - tile) / (tile * (1 - overlap)))
    starts = [round(index * (length - tile) / max(gaps, 1)) for index in range(gaps + 1)]
    return [(start, start + tile) for start in starts]


def _is_cut(xyxy: np.ndarray, window: Window, frame: Window) -> np.ndarray:
    """Return which boxes touch a side of `window` that is not a side of the frame."""
    is_seam = np.array(window) != frame
    return ((np.abs(xyxy - window) < SEAM_PX) & is_seam).any(axis=1)


def _is_shown_whole(xyxy: np.ndarray, windows: Sequence[Window]) -> np.ndarray:
    """Return which boxes lie clear of the seams inside one of the windows that follow the whole frame."""
    is_shown_whole = np.zeros(len(xyxy), bool)
    for window in windows[1:]:
        is_inside = ((xyxy[:, :2] >= window[:2]) & (xyxy[:, 2:] <= window[2:])).all(axis=1)
        is_shown_whole |= is_inside & ~_is_cut(xyxy, window, windows[0])
    return is_shown_whole


def _is_covered(cut: Detections, whole: Detections, agnostic: Optional[bool]) -> np.ndarray:
    """Return which of the `cut` boxes are parts of one of the `whole` boxes."""
    parts, wholes = boxes.overlapping_pairs(cut.xyxy, whole.xyxy)
    part = cut[parts]
    other = whole[wholes]
    covers = boxes.paired_intersection(part.xyxy, other.xyxy) > COVERED * boxes.area(part.xyxy)
    covers &= other.scores > part.scores / 2  # a faint box of the whole-frame pass must not remove a confident part
    covers &= rival_groups(other, agnostic) == rival_groups(part, agnostic)
    covered = np.zeros(len(cut), bool)
    covered[parts[covers]] = True
    return covered
