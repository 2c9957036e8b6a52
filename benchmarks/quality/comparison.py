"""S4VM and its rivals, trained on two scenes and tested on the third, each scene in turn."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import ttest_rel
from sklearn.metrics import precision_recall_fscore_support

from benchmarks.quality.patches import CLASSES, LabelledPatches
from benchmarks.quality.rivals import LEARNERS
from benchmarks.tables import Row
from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.quality.features.descriptors import LOST_BEAMS
from comnsense_ros.quality.s4vm import UNLABELLED
from comnsense_ros.quality.training import KEPT_FEATURES, select

TRAINING_PATCHES, LABELS = 2280, 50
SEEDS, CURVE_SEEDS = 10, 3
LABEL_COUNTS, FEATURE_COUNTS = (30, 50, 80, 100, 160), (30, 45, 60, 120, 232)
NAMES = [verdict.name.lower() for verdict in CLASSES]
F1 = 2


@dataclass(frozen=True, eq=False)
class Trial:
    """The labelled patches alone choose the values, so the tested scene has no say in anything."""

    seed: int
    samples: Floats
    labels: Ints
    unseen: Floats
    truth: Ints


def trials(
    patches: LabelledPatches, seeds: int, labelled: int = LABELS, keep: int = KEPT_FEATURES
) -> Iterator[Trial]:
    for scene in np.unique(patches.scenes):
        for seed in range(seeds):
            random = np.random.default_rng(seed)
            known = patches.draw(
                patches.sound & (patches.scenes != scene), TRAINING_PATCHES, random
            )
            unseen = patches.draw(patches.sound & (patches.scenes == scene), None, random)
            if not len(unseen):
                continue
            labels = np.where(np.arange(len(known)) < labelled, patches.labels[known], UNLABELLED)
            columns, scales = select(patches.features[known], labels, keep, seed)
            samples = patches.features[:, columns] * scales
            yield Trial(seed, samples[known], labels, samples[unseen], patches.labels[unseen])


def scores(name: str, runs: list[Trial]) -> Floats:
    """(trials, precision, recall and F1, classes)."""
    found = [LEARNERS[name](run.samples, run.labels, run.seed).predict(run.unseen) for run in runs]
    return np.array(
        [
            precision_recall_fscore_support(run.truth, labels, zero_division=0)[:3]
            for run, labels in zip(runs, found, strict=True)
        ]
    )


def comparison_rows(patches: LabelledPatches) -> tuple[list[Row], list[Row]]:
    """All methods; and for each tested scene, S4VM's F1 and its lead over the plain SVM."""
    runs = list(trials(patches, SEEDS))
    methods: list[Row] = []
    results = {}
    for name in LEARNERS:
        started = time.process_time()
        results[name] = scores(name, runs)
        cells = [" / ".join(f"{v:.3f}" for v in each) for each in results[name].mean(axis=0).T]
        methods.append([name, *cells, f"{(time.process_time() - started) / len(runs):.2f}"])
    ours, plain = (results[n][:, F1].reshape(-1, SEEDS, 3) for n in ("S4VM", "Plain SVM"))
    worse = ttest_rel(ours, plain, axis=1, alternative="less").pvalue
    scenes: list[Row] = [
        [scene, *(f"{a:.3f} ({a - b:+.3f}, p {p:.2f})" for a, b, p in zip(*own, strict=True))]
        for scene, *own in zip(
            patches.names, ours.mean(axis=1), plain.mean(axis=1), worse, strict=True
        )
    ]
    return methods, scenes


def variant_rows(patches: LabelledPatches) -> list[Row]:
    blind = patches.features.copy()
    blind[:, LOST_BEAMS] = 0
    variants = {
        "S4VM, without leaving out doubtful places": replace(patches, sound=patches.labels > 0),
        "S4VM, without the layer of lost beams": replace(patches, features=blind),
        "S4VM, on NARF key points alone": replace(patches, sound=patches.sound & patches.key_point),
    }
    return [
        [name, *(f"{s:.3f}" for s in scores("S4VM", list(trials(own, CURVE_SEEDS)))[:, F1].mean(0))]
        for name, own in variants.items()
    ]


def draw_curves(patches: LabelledPatches, path: Path) -> None:
    sweeps: dict[str, tuple[tuple[int, ...], Callable[[int], Iterator[Trial]]]] = {
        "labels": (LABEL_COUNTS, lambda count: trials(patches, CURVE_SEEDS, labelled=count)),
        "features": (FEATURE_COUNTS, lambda count: trials(patches, CURVE_SEEDS, keep=count)),
    }
    figure = Figure((10, 6), layout="constrained")
    grid = figure.subplots(2, 3, sharey=True)
    for row, (what, (counts, make)) in zip(grid, sweeps.items(), strict=True):
        runs = [list(make(count)) for count in counts]
        for name in LEARNERS:
            curves = np.array([scores(name, own)[:, F1].mean(axis=0) for own in runs])
            style = {"color": "k", "linewidth": 2.5, "zorder": 3} if name == "S4VM" else {}
            for axes, curve, title in zip(row, curves.T, NAMES, strict=True):
                axes.plot(counts, curve, ".-", label=name, **style)
                axes.set(title=title, xlabel=what, xticks=counts)
        row[0].set_ylabel("F1 on the unseen scene")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.savefig(path, dpi=90)
