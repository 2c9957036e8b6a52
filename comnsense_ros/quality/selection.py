"""Which of a patch's values matter, by a random forest's permutation importance."""

from __future__ import annotations

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from comnsense_ros.core.geometry import Floats, Ints

TREES = 200


def importances(features: Floats, labels: Ints, seed: int = 0) -> Floats:
    """A value scores what a tree loses in accuracy on unseen samples when it is shuffled.

    This is Breiman's measure, averaged over the trees. Shuffling for the whole forest at once
    would score nothing for a value that has a twin.
    """
    samples = features.astype(np.float32)
    truth = np.unique(labels, return_inverse=True)[1]
    forest = RandomForestClassifier(TREES, random_state=seed).fit(samples, truth)
    random = np.random.default_rng(seed)
    lost = np.zeros(samples.shape[1])
    for tree, seen in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        unseen = np.bincount(seen, minlength=len(samples)) == 0
        if not unseen.any():
            continue
        trial, expected = samples[unseen], truth[unseen]
        right = np.mean(tree.predict(trial, check_input=False) == expected)
        for column in np.unique(tree.tree_.feature[tree.tree_.feature >= 0]):
            original = trial[:, column].copy()
            trial[:, column] = random.permutation(original)
            lost[column] += right - np.mean(tree.predict(trial, check_input=False) == expected)
            trial[:, column] = original
    return lost / TREES
