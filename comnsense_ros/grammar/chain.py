"""A grammar as a Markov chain over its rules."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.grammar import Grammar, Rule


@dataclass(frozen=True, eq=False)
class MarkovChain:
    rules: tuple[Rule, ...]
    widths: Floats
    priors: Floats
    transitions: Floats
    """Row a holds how probably each rule follows rule a."""

    @classmethod
    def of(cls, grammar: Grammar) -> MarkovChain:
        """Whatever probability a row of transitions leaves over is shared out by the priors."""
        index = {rule.name: i for i, rule in enumerate(grammar.rules)}
        priors = np.array([rule.prior for rule in grammar.rules], dtype=np.float64)
        priors /= priors.sum()
        stated = np.zeros((len(index), len(index)))
        for name, row in grammar.transitions.items():
            stated[index[name], [index[following] for following in row]] = list(row.values())
        transitions = stated + (1 - stated.sum(axis=1, keepdims=True)).clip(min=0) * priors
        transitions /= transitions.sum(axis=1, keepdims=True)
        widths = np.array([rule.width for rule in grammar.rules])
        return cls(grammar.rules, widths, priors, transitions)

    def after(self, rule: Rule | None) -> Floats:
        """It says how probably each rule comes next, by the priors if `rule` is None or unknown."""
        for candidate, row in zip(self.rules, self.transitions, strict=True):
            if rule is not None and candidate.name == rule.name:
                return np.asarray(row)
        return self.priors


def room_widths(grammar: Grammar) -> list[float]:
    return [width for rule in grammar.rules for width in rule.widths]
