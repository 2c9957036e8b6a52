"""One recording's latest footprints, and the rule that each new one points to."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.grammar import InferredRule, ReferenceLine, Rule
from comnsense_ros.core.settings.grammar import GrammarSettings
from comnsense_ros.grammar.chain import MarkovChain
from comnsense_ros.grammar.inference import posterior
from comnsense_ros.grammar.lines import line_coordinates, plan_coordinates

REMEMBERED = 8  # visits
SAME_ROOM = 0.15  # m between two footprints that no partition fits into
NEXT_DOOR = 1.5  # m between the footprints of neighbours, beyond the clearances
PAST_THE_END = 1.5  # m that a row may reach beyond its line


@dataclass(frozen=True, eq=False)
class _Footprint:
    corners: Floats
    """Its corners in the plan, which stay valid when its line changes."""
    rule: Rule


def _in_row(outline: Floats, line: ReferenceLine) -> bool:
    along, behind = line_coordinates(outline, line).mean(axis=0)
    return bool(-PAST_THE_END <= along <= line.length + PAST_THE_END and 0 < behind <= line.depth)


def _span(outline: Floats, line: ReferenceLine) -> tuple[float, float]:
    along = line_coordinates(outline, line)[:, 0]
    return float(along.min()), float(along.max())


def _gap(a: tuple[float, float], b: tuple[float, float]) -> float:
    return max(a[0] - b[1], b[0] - a[1])


class Footprints:
    def __init__(self, settings: GrammarSettings) -> None:
        self._settings = settings
        self._recent: list[_Footprint] = []

    def add(
        self, outline: Floats, lines: Sequence[ReferenceLine], chain: MarkovChain
    ) -> InferredRule | None:
        """Add a visit, and give its most probable rule, or None if it lies in no row."""
        rows = [line for line in lines if _in_row(outline, line)]
        if not rows:
            return None
        # The room was entered from the line that the visit comes nearest to.
        line = min(rows, key=lambda line: float(line_coordinates(outline, line)[:, 1].min()))
        outline = self._join_earlier_stay(outline, line)
        spans, neighbour = self._run_of_rooms(_span(outline, line), line)
        footprints = [high - low for low, high in spans]
        probabilities = posterior(chain, footprints, self._settings, neighbour)
        rule = chain.rules[int(probabilities.argmax())]
        self._recent = [*self._recent[1 - REMEMBERED :], _Footprint(outline, rule)]

        covered = sorted(spans[-len(rule.widths) :])
        if len(covered) == len(rule.widths):
            seen = np.diff(covered).ravel()
            if seen @ rule.widths[::-1] > seen @ rule.widths:
                rule = replace(rule, widths=rule.widths[::-1])
        return InferredRule(rule, float(probabilities.max()), line, (covered[0][0], covered[-1][1]))

    def _join_earlier_stay(self, outline: Floats, line: ReferenceLine) -> Floats:
        """The box round this stay and any earlier ones in its room, which are dropped."""
        span = _span(outline, line)
        same = [
            earlier
            for earlier in self._recent
            if _in_row(earlier.corners, line)
            and _gap(span, _span(earlier.corners, line)) < SAME_ROOM
        ]
        self._recent = [earlier for earlier in self._recent if earlier not in same]
        points = line_coordinates(np.concatenate([outline, *(e.corners for e in same)]), line)
        (low, front), (high, back) = points.min(axis=0), points.max(axis=0)
        return plan_coordinates([(low, front), (high, front), (high, back), (low, back)], line)

    def _run_of_rooms(
        self, span: tuple[float, float], line: ReferenceLine
    ) -> tuple[list[tuple[float, float]], Rule | None]:
        """The spans of the rooms just visited door by door, and the neighbour's rule."""
        spans, neighbour = [span], None
        for earlier in reversed(self._recent):
            before = _span(earlier.corners, line)
            adjacent = _gap(before, spans[0]) <= NEXT_DOOR + 2 * self._settings.wall_clearance
            onward = (before[0] - spans[0][0]) * (spans[0][0] - span[0]) >= 0
            if _in_row(earlier.corners, line):
                if not (adjacent and onward):
                    break
                if len(spans) == 1:
                    neighbour = earlier.rule
                spans.insert(0, before)
        return spans, neighbour
