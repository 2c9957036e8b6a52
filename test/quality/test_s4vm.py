import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from comnsense_ros.quality.model import rbf_kernel
from comnsense_ros.quality.s4vm import S4VM, balanced_labels, safest_labelling
from comnsense_ros.quality.selection import importances
from comnsense_ros.quality.svm import SharedKernelSvm


@pytest.mark.parametrize(("values", "labelled"), [(5, 20), (2, 2)])
def test_machines_solved_together_are_libsvms(values, labelled):
    random = np.random.default_rng(0)
    samples = random.normal(size=(300, values))
    kernel = rbf_kernel(samples, samples, 0.1)
    costs = np.where(np.arange(300) < labelled, 100, 0.1)
    truth = np.sign(samples[:, 0])
    flipped = random.random((8, 300)) < np.array([0, 0, 0.02, 0.02, 0.2, 0.2, 0.5, 0.5])[:, None]
    labellings = np.where(flipped, -truth, truth)
    machines = SharedKernelSvm(kernel, costs).fit(labellings)
    assert machines.decisions == pytest.approx(
        machines.weights @ kernel + machines.biases[:, None], abs=2e-3
    )
    for labels, decisions in zip(labellings, machines.decisions, strict=True):
        theirs = SVC(kernel="precomputed").fit(kernel, labels, costs).decision_function(kernel)
        assert decisions == pytest.approx(theirs, abs=0.02)


def two_clouds(count, seed):
    classes = np.arange(count) % 2
    samples = np.random.default_rng(seed).normal(size=(count, 40))
    samples[:, 0] += 5 * classes
    return samples, classes


def test_unlabelled_samples_move_the_boundary_into_the_gap():
    (samples, classes), unseen = two_clouds(600, 0), two_clouds(1000, 1)
    plain = S4VM().fit(samples[:4], classes[:4]).score(*unseen)
    machine = S4VM().fit(samples, np.where(np.arange(600) < 4, classes, -1))
    assert np.mean(machine.transduction_ == classes) > 0.97
    assert machine.score(*unseen) > max(0.97, plain + 0.03)


def test_it_is_an_estimator_for_several_classes():
    samples, classes = make_blobs(
        450, centers=[(0, 0), (60, 0), (0, 60)], cluster_std=8, random_state=0
    )
    classes = classes * 3 + 1
    labels = np.where(np.arange(300) < 30, classes[:300], -1)
    pipeline = make_pipeline(StandardScaler(), clone(S4VM(starts=20))).fit(samples[:300], labels)
    assert list(pipeline.classes_) == [1, 4, 7]
    assert pipeline.decision_function(samples[300:]).shape == (150, 3)
    assert pipeline.score(samples[300:], classes[300:]) > 0.98
    with pytest.raises(ValueError, match="two classes"):
        S4VM().fit(samples[:3], [1, -1, -1])


def test_only_changes_that_gain_under_every_candidate_are_made():
    guess = np.ones(6)
    agreed = np.array([[-1, -1, 1, 1, 1, 1], [-1, 1, -1, 1, 1, 1]])
    assert list(safest_labelling(guess, agreed, 3)) == [-1, 1, 1, 1, 1, 1]
    opposed = np.array([[-1, -1, -1, 1, 1, 1], [1, 1, 1, -1, -1, -1]])
    assert list(safest_labelling(guess, opposed, 3)) == list(guess)


@given(st.integers(0, 2**32 - 1), st.floats(-1, 1), st.floats(-3, 3))
def test_relabelling_keeps_the_balance_and_the_order(seed, mean, shift):
    decisions = np.random.default_rng(seed).normal(shift, 1, (1, 100))
    labels = balanced_labels(decisions, mean, 0.1)
    assert abs(labels.mean() - mean) <= 0.1 + 1e-9
    assert (np.diff(labels[0, np.argsort(decisions[0])]) >= 0).all()


def test_the_values_that_matter_rank_first_even_as_twins():
    features = np.random.default_rng(0).normal(size=(120, 20))
    features[:, 11] = features[:, 3]
    labels = (features[:, 3] > 0) + 2 * (features[:, 7] > 0)
    assert set(np.argsort(-importances(features, labels))[:3]) == {3, 7, 11}
