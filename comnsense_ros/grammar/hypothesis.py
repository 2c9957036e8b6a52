"""Algorithm 2: a random walk along a reference line, with inferred rules at their footprints."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.grammar import InferredRule, ReferenceLine, Rule
from comnsense_ros.grammar.chain import MarkovChain

OVERHANG = 0.15  # share of its width by which a rule may pass its stretch; scaling takes that back
SNAP = 1.2  # m from a known partition within which an inferred rule is moved up to it


def random_walk(
    chain: MarkovChain, length: float, before: Rule | None, rng: np.random.Generator
) -> list[float]:
    """It returns room widths that add up to `length`, or none where no rule fits."""
    widths: list[float] = []
    left = length
    chances = chain.after(before)
    while (fitting := chain.widths * (1 - OVERHANG) <= left).any():
        allowed = chances * fitting if chances @ fitting > 0 else fitting.astype(float)
        choice = rng.choice(len(allowed), p=allowed / allowed.sum())
        widths += chain.rules[choice].widths
        left -= chain.widths[choice]
        chances = chain.transitions[choice]
    return [width * length / (length - left) for width in widths]


def _place(inferred: InferredRule, known: Floats) -> Floats:
    """It puts the rule's partitions around its footprint, and against near ones that are known."""
    low, high = inferred.span
    half = max(inferred.rule.width, high - low) / 2
    start, end = (low + high) / 2 - half, (low + high) / 2 + half
    before, after = known[known <= low], known[known >= high]
    start_known = len(before) > 0 and before[-1] > start - SNAP
    end_known = len(after) > 0 and after[0] < end + SNAP
    if start_known and end_known:
        start, end = before[-1], after[0]
    elif start_known and before[-1] + 2 * half >= high:
        start, end = before[-1], before[-1] + 2 * half
    elif end_known and after[0] - 2 * half <= low:
        start, end = after[0] - 2 * half, after[0]
    shares = np.cumsum([0, *inferred.rule.widths]) / inferred.rule.width
    return np.asarray(start + shares * (end - start))


def derive_partitions(
    chain: MarkovChain,
    line: ReferenceLine,
    inferred: Sequence[InferredRule],
    window: tuple[float, float],
    rng: np.random.Generator,
) -> Floats:
    """It returns how far along `line` partitions may be, in the stretches that meet `window`.

    The line's ends, its known partitions and the inferred rules are fixed. Each stretch between
    them is walked and scaled by itself, so nothing hangs over into a footprint or the next line.
    """
    known = np.unique([0.0, *line.partitions, line.length])
    pinned: list[tuple[Floats, Rule]] = []
    for rule in sorted(inferred, key=lambda rule: -rule.probability):
        low, high = rule.span
        if all(high <= other[0] or low >= other[-1] for other, _ in pinned):
            pinned.append((_place(rule, known).clip(0, line.length), rule.rule))
            known = np.union1d(known, pinned[-1][0])

    partitions = list(known)
    for start, end in pairwise(known):
        taken = any(ends[0] <= start and end <= ends[-1] for ends, _ in pinned)
        if not taken and end >= window[0] and start <= window[1]:
            before = next((rule for ends, rule in pinned if ends[-1] == start), None)
            partitions += list(start + np.cumsum(random_walk(chain, end - start, before, rng))[:-1])
    return np.sort(partitions)
