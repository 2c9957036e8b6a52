"""Safe semi-supervised support vector machines (Li and Zhou, ICML 2011), by sampling."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import linprog
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cluster import KMeans
from sklearn.utils import check_array, check_X_y
from sklearn.utils.validation import check_is_fitted

from comnsense_ros.core.geometry import Floats
from comnsense_ros.quality.model import rbf_kernel
from comnsense_ros.quality.svm import Separators, SharedKernelSvm

UNLABELLED = -1
RANDOM_STARTS = 0.8
"""The other starts are the plain SVM's labels with some flipped."""
FLIPPED = 0.2


class S4VM(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Classes are integers, each learnt against the rest; -1 marks an unlabelled sample.

    The classes' shares among the unlabelled samples are taken to be about those among the
    labelled. `transduction_` holds the training samples' labels, and `predict` labels new ones.
    """

    def __init__(
        self,
        labelled_cost: float = 100.0,
        unlabelled_cost: float = 0.1,
        balance: float = 0.1,
        starts: int = 100,
        separators: int = 10,
        risk: float = 3.0,
        max_iter: int = 200,
        gamma: float | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.labelled_cost = labelled_cost
        self.unlabelled_cost = unlabelled_cost
        self.balance = balance
        self.starts = starts
        self.separators = separators
        self.risk = risk
        self.max_iter = max_iter
        self.gamma = gamma
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> S4VM:
        samples, classes = check_X_y(X, y)
        known = classes != UNLABELLED
        self.classes_ = np.unique(classes[known])
        if len(self.classes_) < 2:
            raise ValueError("S4VM needs labelled samples of two classes or more")
        self.n_features_in_ = samples.shape[1]
        # By default, one over the mean squared distance between samples.
        self.gamma_ = self.gamma or 1 / max(2 * float(samples.var(axis=0).sum()), 1e-12)

        ordered = np.concatenate([samples[known], samples[~known]])
        kernel = rbf_kernel(ordered, ordered, self.gamma_)
        count = int(known.sum())
        costs = np.full(len(ordered), float(self.unlabelled_cost))
        costs[:count] = self.labelled_cost
        plain, full = self._svm(kernel[:count, :count], costs[:count]), self._svm(kernel, costs)
        random = np.random.default_rng(self.random_state)

        weights, biases, votes = [], [], []
        for positive in self.classes_[1:] if len(self.classes_) == 2 else self.classes_:
            labels = np.where(classes[known] == positive, 1.0, -1.0)
            machine = plain.fit(labels[None])
            decisions = machine.weights[0] @ kernel[:count, count:] + machine.biases[0]
            guess = chosen = np.where(decisions > 0, 1.0, -1.0)
            if len(guess):
                found = self._search(full, costs, labels, guess, random)
                chosen = safest_labelling(guess, self._representatives(*found), self.risk)
            if (chosen != guess).any():
                machine = full.fit(np.concatenate([labels, chosen])[None])
            weights.append(np.pad(machine.weights[0], (0, len(ordered) - machine.weights.size)))
            biases.append(machine.biases[0])
            votes.append(chosen)

        support = np.any(weights, axis=0)
        self.support_vectors_ = ordered[support]
        self.dual_coef_, self.intercept_ = np.array(weights)[:, support], np.array(biases)
        self.transduction_ = classes.copy()
        if not known.all():
            # Decision values settle only what the searches for the classes disagree on.
            leaning = np.tanh(self._decisions(samples[~known])) / 2
            self.transduction_[~known] = self._winners(np.transpose(votes) + leaning)
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        decisions = self._decisions(X)
        return decisions[:, 0] if len(self.classes_) == 2 else decisions

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        return self._winners(self._decisions(X))

    def _decisions(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        kernel = rbf_kernel(check_array(X), self.support_vectors_, self.gamma_)
        return np.asarray(kernel @ self.dual_coef_.T + self.intercept_)

    def _winners(self, scores: Floats) -> NDArray[Any]:
        best = (scores[:, 0] > 0).astype(int) if scores.shape[1] == 1 else scores.argmax(axis=1)
        return np.asarray(self.classes_[best])

    def _svm(self, kernel: Floats, costs: Floats) -> SharedKernelSvm:
        return SharedKernelSvm(kernel, costs)

    def _search(
        self,
        svm: SharedKernelSvm,
        costs: Floats,
        labels: Floats,
        guess: Floats,
        random: np.random.Generator,
    ) -> tuple[Floats, Floats]:
        """It fits and relabels in turn from each start, and returns labellings and their costs."""
        count = len(labels)
        flip = np.where(np.arange(self.starts) < RANDOM_STARTS * self.starts, 0.5, FLIPPED)
        flipped = random.random((self.starts, len(guess))) < flip[:, None]
        trial = np.hstack([np.tile(labels, (self.starts, 1)), np.where(flipped, -guess, guess)])

        best, objectives = trial[:, count:].copy(), np.full(self.starts, np.inf)
        running = np.arange(self.starts)
        for _ in range(self.max_iter):
            machines = svm.fit(trial)
            relabelled = trial.copy()
            relabelled[:, count:] = balanced_labels(
                machines.decisions[:, count:], float(labels.mean()), self.balance
            )
            objective = _objective(machines, relabelled, costs)
            better = objective < objectives[running]
            best[running[better]] = relabelled[better, count:]
            objectives[running[better]] = objective[better]
            moving = better & (relabelled != trial).any(axis=1)
            running, trial = running[moving], relabelled[moving]
            if not len(running):
                break
        return best, objectives

    def _representatives(self, labellings: Floats, objectives: Floats) -> Floats:
        """It returns the best of each cluster of labellings."""
        distinct = len({labelling.tobytes() for labelling in labellings})
        disputed = labellings[:, np.ptp(labellings, axis=0) > 0]
        if distinct == 1:
            return labellings[:1]
        means = KMeans(min(self.separators, distinct), n_init=1, random_state=self.random_state)
        order = np.argsort(objectives)
        return labellings[
            order[np.unique(means.fit_predict(disputed)[order], return_index=True)[1]]
        ]


def balanced_labels(decisions: Floats, mean: float, balance: float) -> Floats:
    """It returns each row's signs, with the cut moved until its mean is near enough to `mean`."""
    size = decisions.shape[1]
    fewest = min(max(math.ceil(size * (1 + mean - balance) / 2), 0), size)
    most = min(max(math.floor(size * (1 + mean + balance) / 2), fewest), size)
    labels = np.where(decisions > 0, 1.0, -1.0)
    for values, signs in zip(decisions, labels, strict=True):
        found = int(np.count_nonzero(values > 0))
        wanted = min(max(found, fewest), most)
        if wanted != found:
            signs[:] = -1
            signs[np.argpartition(-values, wanted - 1)[:wanted]] = 1
    return labels


def safest_labelling(guess: Floats, candidates: Floats, risk: float) -> Floats:
    """It finds the labels that gain most over `guess` if the worst candidate is the truth.

    A change is worth 1 if right and `-risk` if wrong. `guess` stands where nothing is sure to gain.
    """
    worth = np.where(candidates != guess, 1.0, -risk)
    # Samples on which the candidates vote alike are one variable of the linear programme.
    disputed = np.flatnonzero((worth > 0).any(axis=0))
    if not len(disputed):
        return guess
    kinds, kind, sizes = np.unique(
        worth[:, disputed], axis=1, return_inverse=True, return_counts=True
    )
    result = linprog(
        c=np.append(np.zeros(len(sizes)), -1),
        A_ub=np.hstack([-kinds * sizes, np.ones((len(kinds), 1))]),
        b_ub=np.zeros(len(kinds)),
        bounds=[(0, 1)] * len(sizes) + [(None, None)],
    )
    changed = np.zeros(len(guess), dtype=bool)
    changed[disputed] = result.x[kind.ravel()] > 0.5
    return np.where(changed, -guess, guess) if (worth @ changed).min() > 0 else guess


def _objective(machines: Separators, labellings: Floats, costs: Floats) -> Floats:
    norms = np.einsum("ij,ij->i", machines.weights, machines.decisions)
    return np.asarray(norms / 2 + np.maximum(1 - labellings * machines.decisions, 0) @ costs)
