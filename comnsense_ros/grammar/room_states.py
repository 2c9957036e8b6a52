"""A grammar as a chain over single rooms, with states for what no rule describes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.grammar import Grammar
from comnsense_ros.grammar.chain import MarkovChain
from comnsense_ros.grammar.learning import tolerance

MAX_STATES = 64  # Rarer rules count as odd rooms.
ODD_ROOM = 0.1  # how probably a room follows no rule
ODD_WIDTH = 3.3  # m, the median of such rooms
ODD_SPREAD = 0.6  # of the logarithm of their widths
NARROWEST_ROOM = 1.0  # m
NO_ROOM = 0.06  # how probably a room is followed by a blank: a shaft, a stair well, open air
BLANK_LENGTH = 5.0  # m on average
ODD, BLANK = -2, -1


@dataclass(frozen=True, eq=False)
class RoomStates:
    """A state for each room of each rule, then ODD and BLANK."""

    widths: Floats
    """The last two states have no width here."""
    shares: Floats
    """They say how common each state is."""
    transitions: Floats

    @classmethod
    def of(cls, grammar: Grammar) -> RoomStates:
        chain = MarkovChain.of(grammar)
        widths: list[float] = []
        rules: list[int] = []
        entries: list[float] = []  # the share of its rule's walks that begin in a state
        for index in np.argsort(-chain.priors, kind="stable"):
            rule = chain.rules[index]
            directions = sorted({rule.widths, rule.widths[::-1]})
            if len(widths) + len(directions) * len(rule.widths) <= MAX_STATES:
                for rooms in directions:
                    widths += rooms
                    rules += [int(index)] * len(rooms)
                    entries += [1 / len(directions)] + [0.0] * (len(rooms) - 1)

        def row(chances: Floats) -> Floats:
            ruled = chances[rules] * entries * (1 - ODD_ROOM - NO_ROOM)
            return np.concatenate([ruled, [1 - NO_ROOM - ruled.sum(), NO_ROOM]])

        transitions = np.array([*map(row, chain.transitions[rules]), *[row(chain.priors)] * 2])
        shares = row(chain.priors)
        for state in np.flatnonzero(np.equal(entries, 0)):
            transitions[state - 1] = np.arange(len(shares)) == state
            shares[state] = shares[state - 1]
        return cls(np.array(widths), shares / shares.sum(), transitions)

    def densities(self, widths: Floats) -> Floats:
        """Entry [width, state] is that width's probability per metre. A blank's is zero."""
        sigma = 0.8 * np.array([tolerance(width) for width in self.widths])
        ruled = np.exp(-0.5 * ((widths[:, None] - self.widths) / sigma) ** 2) / sigma
        odd = np.exp(-0.5 * (np.log(widths / ODD_WIDTH) / ODD_SPREAD) ** 2) / (widths * ODD_SPREAD)
        table = np.column_stack([ruled, odd * (widths >= NARROWEST_ROOM), np.zeros(len(widths))])
        return np.asarray(table / np.sqrt(2 * np.pi))

    def beside(self, width: float | None) -> Floats:
        """It says how probably each state adjoins a measured room; None is another space."""
        if width is None:
            return np.asarray(self.transitions[ODD])
        belief = self.shares * self.densities(np.array([max(width, NARROWEST_ROOM)]))[0]
        return np.asarray(belief / belief.sum() @ self.transitions)
