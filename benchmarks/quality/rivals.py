"""The methods that the paper compares S4VM with. Each labels patches that it has not seen."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import cg
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, kneighbors_graph
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.quality.s4vm import S4VM, UNLABELLED

Learner = Callable[[Floats, Ints, int], Any]
"""From samples, labels and a seed to something with `predict`."""
NEIGHBOURS = 10


def _supervised(make: Callable[[int], Any]) -> Learner:
    return lambda samples, labels, seed: make(seed).fit(
        samples[labels != UNLABELLED], labels[labels != UNLABELLED]
    )


def plain_svm(samples: Floats, labels: Ints, seed: int) -> Any:
    """With S4VM's kernel and cost, so that only the search differs."""
    known = labels != UNLABELLED
    return S4VM(gamma=1 / (2 * samples.var(axis=0).sum())).fit(samples[known], labels[known])


def discriminant_analysis(samples: Floats, labels: Ints, seed: int) -> Any:
    """SDA: discriminant directions kept smooth over the graph of all samples, then 1-NN."""
    known = labels != UNLABELLED
    own, classes = samples[known] - samples[known].mean(axis=0), labels[known]
    alike = classes[:, None] == classes
    graph = kneighbors_graph(samples, NEIGHBOURS)
    laplacian = sparse.csgraph.laplacian(graph.maximum(graph.T))
    roughness = samples.T @ (laplacian @ samples) * len(own) / graph.nnz
    total = own.T @ own + roughness + 0.1 * np.eye(own.shape[1])
    between = own.T @ (alike / alike.sum(axis=1)) @ own
    directions = linalg.eigh(between, total)[1][:, 1 - len(set(classes)) :]
    projection = FunctionTransformer(lambda values: values @ directions)
    return make_pipeline(projection, KNeighborsClassifier(1)).fit(samples[known], classes)


def hypergraph(samples: Floats, labels: Ints, seed: int) -> Any:
    """Labels spread over hyperedges of a sample and its neighbours. New samples ask theirs."""
    edges = kneighbors_graph(samples, NEIGHBOURS, include_self=True)
    scaled = edges @ sparse.diags(np.asarray(edges.sum(axis=0)).ravel() ** -0.5)
    system = sparse.identity(len(samples)) - 0.9 * scaled.T @ scaled / NEIGHBOURS
    classes = np.unique(labels[labels != UNLABELLED])
    scores = [cg(system, (labels == each).astype(float))[0] for each in classes]
    return KNeighborsClassifier(NEIGHBOURS).fit(samples, classes[np.argmax(scores, axis=0)])


LEARNERS: dict[str, Learner] = {
    "S4VM": lambda samples, labels, seed: S4VM(random_state=seed).fit(samples, labels),
    "Plain SVM": plain_svm,
    "Random forest": _supervised(lambda seed: RandomForestClassifier(random_state=seed)),
    "Logistic regression": _supervised(lambda _: LogisticRegression(max_iter=1000)),
    "Naive Bayes": _supervised(lambda _: GaussianNB(var_smoothing=1e-2)),
    "k-NN": _supervised(lambda _: KNeighborsClassifier(3)),
    "SDA": discriminant_analysis,
    "Hypergraph": hypergraph,
}
