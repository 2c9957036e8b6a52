"""The Bayesian posterior over rooms and room units, given footprints."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.grammar import Rule
from comnsense_ros.core.settings.grammar import GrammarSettings
from comnsense_ros.grammar.chain import MarkovChain

WALKED_THROUGH_WALL = 0.01  # how credible it is that a footprint is wider than its room
_TINY = 1e-300


def _log_likelihood(footprints: Floats, widths: Floats, settings: GrammarSettings) -> Floats:
    """This is Equation 4 but for a constant, with the clearance that people keep on both sides."""
    misfit = (footprints + 2 * settings.wall_clearance - widths) / settings.footprint_sigma
    return np.asarray(-0.5 * misfit**2 + (footprints > widths) * np.log(WALKED_THROUGH_WALL))


def posterior(
    chain: MarkovChain,
    footprints: Sequence[float],
    settings: GrammarSettings,
    neighbour: Rule | None = None,
) -> Floats:
    """It says how probably each rule holds the last of `footprints`, which lie side by side.

    A unit of n rooms must explain the last n footprints, in either direction, and better than
    separate rooms do. `neighbour` is the rule of the room before the last.
    """
    seen = np.asarray(footprints, dtype=np.float64)
    widths = np.concatenate([rule.widths for rule in chain.rules])
    weights = np.repeat(chain.priors, [len(rule.widths) for rule in chain.rules])
    fits = _log_likelihood(seen[:, None], widths, settings)
    evidence = np.logaddexp.reduce(fits + np.log(weights / weights.sum() + _TINY), axis=1)

    scores = np.full(len(chain.rules), -np.inf)
    following = chain.after(neighbour)
    longest = max(len(seen), min(len(rule.widths) for rule in chain.rules))
    first = 0
    for i, rule in enumerate(chain.rules):
        own, first = fits[:, first : first + len(rule.widths)], first + len(rule.widths)
        if len(rule.widths) <= longest:
            count = min(len(rule.widths), len(seen))
            fit = max(np.trace(own[-count:]), np.trace(own[-count:, ::-1]))
            prior = following[i] if count == 1 else chain.priors[i]
            scores[i] = np.log(prior + _TINY) + fit - evidence[len(seen) - count : -1].sum()
    probabilities = np.exp(scores - scores.max())
    return np.asarray(probabilities / probabilities.sum())
