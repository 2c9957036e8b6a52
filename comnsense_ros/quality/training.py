"""From labelled and unlabelled patches to a model."""

from __future__ import annotations

import math

import numpy as np

from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.quality.features import descriptors
from comnsense_ros.quality.model import Model
from comnsense_ros.quality.s4vm import S4VM, UNLABELLED
from comnsense_ros.quality.scenes import simulated_patches
from comnsense_ros.quality.selection import importances

KEPT_FEATURES = 45
MOST_UNLABELLED = 2400
"""The kernel matrix grows with the square of this."""
SIMULATED_FRAMES = 400
SIMULATED_LABELS = 400
"""Each class gets this many."""


def select(features: Floats, labels: Ints, keep: int, seed: int = 0) -> tuple[Ints, Floats]:
    """It picks the `keep` most important columns, and scales. Unlabelled rows only set scales."""
    known = labels != UNLABELLED
    importance = importances(features[known], labels[known], seed)
    columns = np.argsort(-importance, kind="stable")[:keep]
    spread = features.std(axis=0)
    # The spin image keeps one scale, or its nearly empty bins would be blown up into noise.
    spread[descriptors.SPIN_IMAGE] = spread[descriptors.SPIN_IMAGE].max()
    return columns, 1 / spread[columns].clip(1e-3)


def train(features: Floats, labels: Ints, keep: int = KEPT_FEATURES, seed: int = 0) -> Model:
    """`labels` holds verdicts, and -1 for unlabelled rows in any number and any mix of classes."""
    columns, scales = select(features, labels, keep, seed)
    samples = features[:, columns] * scales
    rows = _matching_pool(samples, labels, np.random.default_rng(seed))
    machine = S4VM(random_state=seed).fit(samples[rows], labels[rows])
    weights, biases = machine.dual_coef_, machine.intercept_
    if len(machine.classes_) == 2:
        weights, biases = np.vstack([-weights, weights]), np.hstack([-biases, biases])
    stretch = math.sqrt(machine.gamma_)
    support = (machine.support_vectors_ * stretch).astype(np.float32)
    return Model(
        columns, scales * stretch, support, weights.astype(np.float32), biases, machine.classes_
    )


def train_on_simulation(
    frames: int = SIMULATED_FRAMES, keep: int = KEPT_FEATURES, seed: int = 0
) -> Model:
    features, verdicts = simulated_patches(frames, seed)
    random = np.random.default_rng(seed)
    labels = np.full(len(verdicts), UNLABELLED)
    for verdict in np.unique(verdicts[verdicts != UNLABELLED]):
        labels[random.permutation(np.flatnonzero(verdicts == verdict))[:SIMULATED_LABELS]] = verdict
    return train(features, labels, keep, seed)


def _matching_pool(samples: Floats, labels: Ints, random: np.random.Generator) -> Ints:
    """It picks the labelled rows, and unlabelled ones that a plain SVM finds of the same mix.

    S4VM holds the unlabelled patches to the labels' mix. People label each class about equally
    often while most of a cloud is good, so it would be forced to call good patches faulty.
    """
    known, unknown = np.flatnonzero(labels != UNLABELLED), np.flatnonzero(labels == UNLABELLED)
    unknown = random.permutation(unknown)[: 10 * MOST_UNLABELLED]
    if not len(unknown):
        return known
    guessed = S4VM().fit(samples[known], labels[known]).predict(samples[unknown])
    classes, counts = np.unique(labels[known], return_counts=True)
    pools = [unknown[guessed == verdict] for verdict in classes]
    factor = min(MOST_UNLABELLED / len(known), *np.divide([len(pool) for pool in pools], counts))
    taken = [pool[: int(factor * count)] for pool, count in zip(pools, counts, strict=True)]
    return np.concatenate([known, *taken])
