"""Learning from frames that have no labels, with a mean teacher (Tarvainen and Valpola, 2017).

The teacher is a slow average of the student. It labels a mirror image of each unlabelled window as the camera saw it,
and the student learns those labels from a copy with more fog, noise and damage.
"""

from typing import Any, override

import numpy as np
import torch
from torch import Tensor

from foguavnet.data.batches import Batch
from foguavnet.data.sampling import Domain
from foguavnet.models.average import WeightAverage
from foguavnet.models.objective import Loss, Objective
from foguavnet.models.teacher import Lesson, TaughtObjective, Teacher
from foguavnet.nn.upload import upload
from foguavnet.runtime.base import boxes
from foguavnet.runtime.base.detections import Detections
from foguavnet.runtime.detect.nms import nms

DOUBTFUL_SCORE = 0.1  # A box between this score and `conf` is neither learnt nor taken for background.
BURN_IN_STEPS = 200  # Until then the teacher knows too little of the labels and the look, and teaches nothing.
CANDIDATES = 1000  # Only so many of a window's cells are read from the device.
SAME_OBJECT_IOU = 0.5

# The teacher's memory is 30 steps at first, and grows by one for each ten.
TEACHER_SPAN = 0.1
TEACHER_HEAD_START = 300


class SelfTraining(TaughtObjective):
    """Labels the unlabelled windows with the teacher's boxes from `conf` up, and leaves the loss to the student.

    `has_labels` says whether the batches hold labelled windows too.
    """

    def __init__(self, student: Objective, conf: float, has_labels: bool) -> None:
        average = WeightAverage(student.model, TEACHER_SPAN)
        super().__init__(student, Teacher(average.model))
        self.auxiliary["teacher"] = average.model  # A resumed run needs it.
        self.conf = conf
        self._average = average
        self._has_labels = has_labels

    @override
    def after_step(self, steps_done: int) -> None:
        self._average.update(TEACHER_HEAD_START + steps_done)

    @override
    def loss(self, predictions: Any, batch: Batch) -> Loss:
        unlabelled_count = int((batch["domain"] == Domain.UNLABELLED).sum())
        if self._has_labels and batch["step"] < BURN_IN_STEPS:
            nothing = Detections.from_rows(np.empty((0, 6)))
            labelled = with_labels(batch, [nothing] * unlabelled_count, self.conf, ignore_blank=True)
        else:
            found = self._teacher_detections(batch, unlabelled_count)
            labelled = with_labels(batch, found, self.conf, ignore_blank=not self._has_labels)
        if self.learns_depth:  # A run with no labelled images has no depth either.
            labelled.setdefault("depth", torch.full_like(batch["ignored"], torch.nan, dtype=torch.float32))
        own = self.student.loss(predictions, labelled)
        boxes_per_window = (len(labelled["cls"]) - len(batch["cls"])) / max(unlabelled_count, 1)
        return own._replace(terms=own.terms | {"target_boxes": torch.tensor(boxes_per_window)})

    def _teacher_detections(self, batch: Batch, count: int) -> list[Detections]:
        """Return what the teacher finds in each of the batch's last `count` windows, which are the unlabelled ones."""
        if count == 0:  # In a batch of one, the target's labelled and unlabelled windows take turns.
            return []
        zoom = batch["clear"].shape[1] / batch["img"].shape[1]
        # From the same view, the two would make the same mistakes, and the teacher would only confirm them.
        lesson = self.teacher.lesson(batch["clear"][-count:].flip(2), zoom)
        return _detections(_mirrored(lesson, batch["img"].shape[2]), list(self.model.names.values()))


def _mirrored(lesson: Lesson, width: int) -> Lesson:
    left, top, right, bottom = lesson.boxes.unbind(dim=2)
    return lesson._replace(boxes=torch.stack([width - right, top, width - left, bottom], dim=2))


def _detections(lesson: Lesson, names: list[str]) -> list[Detections]:
    scores, classes = lesson.scores.max(dim=2, keepdim=True)
    best = scores.topk(min(CANDIDATES, scores.shape[1]), dim=1).indices
    rows = torch.cat([lesson.boxes, scores, classes], dim=2).take_along_dim(best, dim=1).cpu().numpy()
    candidates = (Detections.from_rows(of_window[of_window[:, 4] > DOUBTFUL_SCORE], names) for of_window in rows)
    return [nms(found, SAME_OBJECT_IOU, agnostic=None) for found in candidates]


def with_labels(batch: Batch, found: list[Detections], conf: float, *, ignore_blank: bool) -> Batch:
    """Return the batch with what was `found` in each of its last windows as their labels.

    With `ignore_blank`, a window with no confident box is ignored altogether, as the teacher may just be blind there.
    Such windows teach a model the target's clutter, but with no real labels beside them they teach it to see nothing.
    """
    window_count, height, width = batch["ignored"].shape
    ignored = np.zeros((window_count, height, width), bool)
    columns: dict[str, list[Tensor]] = {key: [batch[key]] for key in ("batch_idx", "cls", "bboxes")}
    for window, detections in enumerate(found, window_count - len(found)):
        xyxy = boxes.clip(detections.xyxy, (height, width))
        is_sure = (detections.scores >= conf) & (xyxy[:, 2:] > xyxy[:, :2]).all(axis=1)
        ignored[window] = ignore_blank and not is_sure.any()
        for left, top, right, bottom in xyxy[~is_sure].round().astype(int):
            ignored[window, top:bottom, left:right] = True
        columns["batch_idx"].append(torch.full([int(is_sure.sum())], window))
        columns["cls"].append(torch.from_numpy(detections.classes[is_sure]))
        columns["bboxes"].append(torch.from_numpy(boxes.to_centres(xyxy[is_sure]) / (width, height, width, height)))
    labels = {key: torch.cat(parts).float() for key, parts in columns.items()}
    return batch | labels | {"ignored": batch["ignored"] | upload(torch.from_numpy(ignored), batch["ignored"])}
