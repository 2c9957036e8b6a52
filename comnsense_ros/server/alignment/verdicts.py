"""How much evidence a placement needs: the less that was claimed, the more."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from enum import Enum

import numpy as np

from comnsense_ros.server.alignment.claims import Claim, Ground
from comnsense_ros.server.alignment.fit import Evidence, weigh
from comnsense_ros.server.alignment.kinship import continues, stands_over
from comnsense_ros.server.alignment.sheet import Laid
from comnsense_ros.server.alignment.trials import Fit, is_clean

SAME_FRAME = 0.12  # m
SLIGHT = 2.0  # m of wall in common, to confirm a claim
AMPLE = 14.0  # m of wall in common, where nothing was claimed
AMPLE_MERIT = 5.5
SPOTLESS = 0.24  # of its merit may be crossed, in a fit with little to spare
AMPLE_FURNISHINGS = 3.0  # m, where no mismatch of them would show
RIVAL_SHARE = 0.45  # of the best fit's merit
RIVAL_LENIENCY = 1.25
CLAIM_LENIENCY = 1.8
DRIFT_LENIENCY = 4.0
WIDEST_GAP = 200.0  # m from the plan, for what is placed on trust


class Doubt(Enum):
    NO_OVERLAP = "it has too few walls in common with the plan"
    CONTRADICTED = "wherever it fits, walls stand in floor that was seen to be free"
    AMBIGUOUS = "it fits the plan in more than one place"
    START_POSE = (
        f"at its start pose it collides with the plan, or lies over {WIDEST_GAP:.0f} m from it"
    )


def leaves_no_doubt(evidence: Evidence) -> bool:
    """So well does a claim fit that no other pose near it need be tried."""
    return evidence.agreed >= SLIGHT and is_clean(evidence, 0.5)


def is_worth_bending(evidence: Evidence) -> bool:
    """What can be bent can be made to fit, so it needs twice the evidence.

    Drift within scans remains, and is excused where the furniture leaves no doubt of the place.
    """
    furnished_alike = evidence.furnishings_agreed > 3 * (evidence.furnishings_missed + 1)
    clean = is_clean(evidence, CLAIM_LENIENCY if furnished_alike else 1.0)
    return clean and is_ample(evidence) and evidence.merit >= 2 * AMPLE_MERIT


def is_ample(evidence: Evidence) -> bool:
    if evidence.mixed and evidence.furnishings_agreed < AMPLE_FURNISHINGS:
        return False
    if evidence.merit < 2 * AMPLE_MERIT and evidence.crossed > SPOTLESS * evidence.merit:
        return False
    return evidence.agreed >= AMPLE and evidence.merit >= AMPLE_MERIT


def best_nearby(fits: Sequence[Fit], claim: Claim) -> Fit | None:
    """A start pose or a jump leaves few places; a shared frame that is off needs full proof."""
    within = [
        fit for fit in fits if fit.evidence.agreed >= SLIGHT and any(map(fit.is_in, claim.windows))
    ]
    claimed = next((fit for fit in within if fit.is_at(claim.origin)), None)
    if (
        claimed
        and is_clean(claimed.evidence, CLAIM_LENIENCY)
        and claimed.evidence.score >= within[0].evidence.score - SLIGHT
    ):
        return claimed
    if claim.ground == Ground.SHARED:
        best = best_anywhere(within)
        return best if isinstance(best, Fit) else None
    near = [fit for fit in within if fit.is_at(claim.origin, 1.0)]
    return clear_winner(within) or clear_winner(near)


def clear_winner(fits: Sequence[Fit]) -> Fit | None:
    """Among a few fits, one of which must be right."""
    clean = [
        f for f in fits if f.evidence.agreed >= SLIGHT and is_clean(f.evidence, RIVAL_LENIENCY)
    ]
    if len(clean) > 1 and clean[1].evidence.score > clean[0].evidence.score - SLIGHT:
        return None
    return clean[0] if clean else None


def best_anywhere(fits: Sequence[Fit]) -> Fit | Doubt:
    believable = [fit for fit in fits if is_ample(fit.evidence) and is_clean(fit.evidence)]
    if not believable:
        much = [fit for fit in fits if fit.evidence.agreed >= AMPLE and not is_clean(fit.evidence)]
        return Doubt.CONTRADICTED if much else Doubt.NO_OVERLAP
    best = max(believable, key=lambda fit: fit.evidence.merit)
    has_rival = any(
        fit is not best
        and is_clean(fit.evidence, RIVAL_LENIENCY)
        and fit.evidence.merit >= RIVAL_SHARE * best.evidence.merit
        for fit in fits
    )
    return Doubt.AMBIGUOUS if has_rival else best


def near_miss(fits: Sequence[Fit]) -> Fit | None:
    """The fit that drift most likely spoilt."""
    close = [
        fit
        for fit in fits
        if fit.evidence.agreed >= AMPLE and is_clean(fit.evidence, DRIFT_LENIENCY)
    ]
    return max(close, key=lambda fit: fit.evidence.merit, default=None)


def can_be_trusted(claim: Claim, mine: Sequence[Laid], others: Sequence[Laid]) -> bool:
    """Whether to follow a claim for which no better fit was found."""
    evidence = weigh(mine, others)
    if claim.ground == Ground.MAPPER:
        return is_clean(evidence) and evidence.agreed >= 2 * SLIGHT
    if claim.ground == Ground.SAME_START:
        return is_clean(evidence) and evidence.merit >= SLIGHT
    if _gap(mine, others) > WIDEST_GAP:
        return False
    # A wrong pose is contradicted both ways; made-up walls only one way, and they lose weight.
    lesser = min(evidence.mine_crossed, evidence.theirs_crossed)
    if claim.ground != Ground.SHARED:
        return (
            lesser <= SLIGHT + evidence.agreed / 4
            and evidence.crossed <= SLIGHT + 2 * evidence.agreed
        )
    if evidence.agreed >= SLIGHT:
        one_way = replace(
            evidence, mine_crossed=lesser, theirs_crossed=lesser, missed=0.0, furnishings_missed=0.0
        )
        return is_clean(one_way) and evidence.crossed < 2 * evidence.agreed
    return evidence.crossed < SLIGHT and (continues(mine, others) or stands_over(mine, others))


def _gap(mine: Sequence[Laid], others: Sequence[Laid]) -> float:
    bounds = np.array([other.bounds for other in others])
    west, south, east, north, z = mine[0].bounds
    gaps = np.hstack(
        [bounds[:, :2] - (east, north), (west, south) - bounds[:, 2:4], np.abs(bounds[:, 4:] - z)]
    )
    return float(gaps.max(axis=1).min())
