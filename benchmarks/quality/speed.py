"""S4VM's training time against the same search with libsvm, and the time of one check."""

from __future__ import annotations

import time

import numpy as np
from sklearn import config_context
from sklearn.metrics import f1_score
from sklearn.svm import SVC

from benchmarks.quality.patches import CLASSES, LabelledPatches
from benchmarks.tables import Row
from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.settings.quality import QualitySettings
from comnsense_ros.quality.assessor import Assessor
from comnsense_ros.quality.s4vm import S4VM, UNLABELLED
from comnsense_ros.quality.svm import Separators, SharedKernelSvm
from comnsense_ros.quality.training import KEPT_FEATURES, select

PATCHES, LABELS = 2280, 50


class _Libsvm(SharedKernelSvm):
    """It is handed the finished kernel too, which is libsvm's fastest way."""

    def __init__(self, kernel: Floats, costs: Floats) -> None:
        self._kernel, self._costs = kernel.astype(np.float64), costs

    def fit(self, labellings: Floats) -> Separators:
        weights, biases = np.zeros(labellings.shape), np.zeros(len(labellings))
        for index, labels in enumerate(labellings):
            with config_context(assume_finite=True):
                machine = SVC(kernel="precomputed").fit(self._kernel, labels, self._costs)
            weights[index, machine.support_] = machine.dual_coef_[0]
            biases[index] = machine.intercept_[0]
        return Separators(weights, biases, weights @ self._kernel + biases[:, None])


class OneFitAtATime(S4VM):
    def _svm(self, kernel: Floats, costs: Floats) -> SharedKernelSvm:
        return _Libsvm(kernel, costs)


def training_rows(patches: LabelledPatches) -> list[Row]:
    rows = patches.draw(patches.sound, PATCHES, np.random.default_rng(0))
    truth = patches.labels[rows]
    labels = np.where(np.arange(len(rows)) < LABELS, truth, UNLABELLED)
    columns, scales = select(patches.features[rows], labels, KEPT_FEATURES)
    samples = patches.features[rows][:, columns] * scales
    S4VM(starts=2).fit(samples[:99], labels[:99])  # Loads the compiled loops.
    table: list[Row] = []
    for verdict in CLASSES:
        own = np.where(labels == UNLABELLED, UNLABELLED, labels == verdict)
        seconds, scores = [], []
        for machine in S4VM(), OneFitAtATime():
            started = time.process_time()
            found = machine.fit(samples, own).transduction_
            seconds.append(time.process_time() - started)
            scores.append(f"{f1_score(truth[LABELS:] == verdict, found[LABELS:] == 1):.3f}")
        ours, theirs = seconds
        table.append(
            [verdict.name.lower(), f"{ours:.2f}", f"{theirs:.1f}", f"{theirs / ours:.0f}", *scores]
        )
    return table


def check_rows(frames: dict[str, Floats]) -> list[Row]:
    assessor = Assessor(QualitySettings())
    table: list[Row] = []
    for step in 8, 5, 1:
        seconds = []
        for frame in [frame[::step, ::step].copy() for frame in frames.values()] * 5:
            started = time.process_time()
            assessor.assess(frame)
            seconds.append(time.process_time() - started)
        table.append([f"{frame.shape[1]}x{frame.shape[0]}", f"{1000 * np.median(seconds):.1f}"])
    return table
