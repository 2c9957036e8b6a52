"""Learning widths, units, priors and transitions from runs of measured rooms."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from comnsense_ros.core.model.grammar import Grammar, Rule
from comnsense_ros.grammar.building_file import MAX_RULES
from comnsense_ros.grammar.chain import MarkovChain

Run = Sequence[float]
"""A run holds the widths of rooms that stand wall to wall, in order."""
Symbols = tuple[str, ...]

WIDTHS = (1.4, 20.0)  # m; narrower spaces are cupboards and shafts, wider ones halls
MAX_LEARNED_ROOMS = 32
MAX_LEARNED_UNITS = 8
START_WEIGHT = 4.0  # rooms that the starting grammar counts for
ROW_WEIGHT = 2.0  # neighbours that a rule's starting transitions count for
UNIT_REPEATS = 3
UNIT_SIGMAS = 2.5  # by which a unit must be commoner than chance would have it
RAREST_TRANSITION = 0.02  # rarer ones are left to the priors


def tolerance(width: float) -> float:
    """It says how far two widths may differ and be the same kind of room."""
    return 0.06 + 0.025 * width


def _modes(widths: Sequence[float]) -> list[float]:
    """It returns the commonest widths, each the median of those within its tolerance."""
    left = np.sort([width for width in widths if WIDTHS[0] <= width <= WIDTHS[1]])
    modes: list[float] = []
    while len(left) and len(modes) < MAX_LEARNED_ROOMS:
        reach = np.array([tolerance(width) for width in left])
        first = np.searchsorted(left, left - reach)
        last = np.searchsorted(left, left + reach, side="right")
        best = int(np.argmax(last - first))
        modes.append(round(float(np.median(left[first[best] : last[best]])), 2))
        left = np.delete(left, np.s_[first[best] : last[best]])
    return modes


def _nearest(width: float, rooms: dict[str, float], slack: float = 1.0) -> str | None:
    name = min(rooms, key=lambda name: abs(rooms[name] - width), default=None)
    fits = name is not None and abs(rooms[name] - width) <= slack * tolerance(width)
    return name if fits else None


def _free_name(name: str, taken: dict[str, tuple[float, ...]]) -> str:
    while name in taken:
        name += "_"
    return name


def _spell(runs: Sequence[Run], rooms: dict[str, float]) -> list[Symbols]:
    """It spells runs as names, and cuts them at the rooms that have none."""
    spelt: list[list[str]] = []
    for run in runs:
        spelt.append([])
        for width in run:
            if (name := _nearest(width, rooms, slack=1.5)) is None:
                spelt.append([])
            else:
                spelt[-1].append(name)
    return [tuple(run) for run in spelt if run]


def _merge(runs: Sequence[Symbols], unit: Symbols, name: str) -> list[Symbols]:
    """Write `name` wherever the unit stands, in either direction."""
    merged = []
    for run in runs:
        symbols, at = [], 0
        while at < len(run):
            found = run[at : at + len(unit)] in (unit, unit[::-1])
            symbols.append(name if found else run[at])
            at += len(unit) if found else 1
        merged.append(tuple(symbols))
    return merged


def _best_unit(runs: Sequence[Symbols], rooms: dict[str, float]) -> Symbols | None:
    """It finds the recurring group of unlike rooms that covers the most, if it beats chance."""
    singles = Counter(name for run in runs for name in run)
    total = sum(singles.values())
    windows = Counter(
        min(window, window[::-1])
        for run in runs
        for size in (2, 3)
        for window in (run[at : at + size] for at in range(len(run) - size + 1))
        if len(set(window)) > 1 and all(name in rooms for name in window)
    )
    best, most = None, 0
    for unit, overlapping in sorted(windows.items()):
        places = sum(max(len(run) - len(unit) + 1, 0) for run in runs)
        chance = math.prod(singles[name] / total for name in unit) * len({unit, unit[::-1]})
        by_luck = places * chance + UNIT_SIGMAS * math.sqrt(places * chance * (1 - chance))
        if overlapping >= max(UNIT_REPEATS, by_luck):
            repeats = (total - sum(map(len, _merge(runs, unit, "")))) // (len(unit) - 1)
            if repeats >= UNIT_REPEATS and repeats * len(unit) > most:
                best, most = unit, repeats * len(unit)
    return best


def _transitions(runs: Sequence[Symbols], start: Grammar | None) -> dict[str, dict[str, float]]:
    """Neighbours count both ways, since a row has no direction of its own."""
    counts: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for a, b in (pair for run in runs for pair in pairwise(run)):
        counts[a][b] += 1
        counts[b][a] += 1
    totals = {name: sum(row.values()) for name, row in counts.items()}
    for name, stated in start.transitions.items() if start else ():
        for following, chance in stated.items():
            counts[name][following] += ROW_WEIGHT * chance
    rows = {
        name: {
            following: int(1e3 * chance + 1e-6) / 1e3
            for following, count in sorted(row.items())
            if (chance := count / (totals.get(name, 0) + ROW_WEIGHT)) >= RAREST_TRANSITION
        }
        for name, row in sorted(counts.items())
    }
    return {name: row for name, row in rows.items() if row}


def learn_grammar(runs: Sequence[Run], start: Grammar | None = None) -> Grammar | None:
    """It blends the grammar of `runs` with `start`, which stands if there is nothing to learn."""
    modes = _modes([width for run in runs for width in run])
    if not modes:
        return start
    widths = {rule.name: rule.widths for rule in start.rules} if start else {}
    unclaimed = {name: sizes[0] for name, sizes in widths.items() if len(sizes) == 1}
    rooms: dict[str, float] = {}
    for mode in modes:
        name = _nearest(mode, unclaimed) or _free_name(f"room_{round(mode * 100)}", widths)
        if name in widths or len(widths) < MAX_RULES:
            unclaimed.pop(name, None)
            rooms[name], widths[name] = mode, (mode,)

    spelt = _spell(runs, rooms)
    counts = Counter(name for run in spelt for name in run)
    for name, sizes in list(widths.items()):
        members = [_nearest(size, rooms) for size in sizes]
        if len(sizes) > 1 and None not in members:
            spelt = _merge(spelt, tuple(map(str, members)), name)
    for _ in range(min(MAX_LEARNED_UNITS, MAX_RULES - len(widths))):
        if not (unit := _best_unit(spelt, rooms)):
            break
        name = _free_name("unit_" + "_".join(str(round(rooms[m] * 100)) for m in unit), widths)
        widths[name] = tuple(rooms[member] for member in unit)
        spelt = _merge(spelt, unit, name)

    # A room seen only within units may still stand alone.
    weights = defaultdict(float, dict.fromkeys(rooms, 0.1))
    for name in (name for run in spelt for name in run):
        weights[name] += 1
    if start:
        for rule, prior in zip(start.rules, MarkovChain.of(start).priors, strict=True):
            weights[rule.name] += START_WEIGHT * float(prior)
    total = sum(weights.values())
    rules = [Rule(name, widths[name], float(f"{weights[name] / total:.3g}")) for name in widths]
    rules.sort(key=lambda rule: (len(rule.widths) > 1, rule.width))
    counts.update(name for run in spelt for name in run if name not in rooms)
    return Grammar(tuple(rules), _transitions(spelt, start), dict(counts))
