"""Bending a stretch of a track onto the scans that have a place."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.server.alignment.correspondences import constraints
from comnsense_ros.server.alignment.layout import Layout
from comnsense_ros.server.alignment.likelihood import FitEvidence, weigh
from comnsense_ros.server.alignment.plane import Poses
from comnsense_ros.server.alignment.pose_graph import Constraints, relax, seams, springs
from comnsense_ros.server.alignment.priors import Fitted
from comnsense_ros.server.alignment.submap import Neighbourhood

NARROW, WIDE = (0.25, 0.12), (0.8, 0.8, 0.5, 0.3, 0.15)  # m, the gates of a fit's steps
STRETCH, LONGEST_STRETCH = 12, 96  # scans
_BENT = 0.6  # m by which a stretch may be off at its ends
_UNHELD = np.array([3.0, 3.0, 0.5])  # a fit's deviations where nothing holds it
_SUREST = np.array([0.05, 0.05, 0.008])
_DAMPING = 50.0


class Fit(NamedTuple):
    scan: int
    """The fit is about this scan, though a stretch of the track round it takes part."""
    pose: Fitted
    evidence: FitEvidence
    scans: Ints
    motions: Poses
    """The stretch, and what takes each of its scans to where it fits."""
    near: Ints
    """The scans on which it lies."""


class Fitter:
    """Fits the key scans of `track` to those of `others`.

    `steps` holds the standard deviations by which the track may bend from scan to scan.
    """

    def __init__(self, track: Layout, steps: Floats, others: Layout) -> None:
        self.track, self.others = track, others
        self._variances = np.cumsum(steps**2, axis=0)

    def stretch(self, seed: int, most: int = STRETCH) -> Ints:
        """The scans whose poses relative to the seed are certain enough to be matched with it."""
        scans, positions = self.track.keys, self.track.poses.positions
        shift, turn = np.abs(self._variances[scans] - self._variances[seed]).T
        apart = np.abs(positions[scans] - positions[seed])
        doubt = np.sqrt(shift + turn * apart**2 / 3) + apart / 200
        surest = np.argsort(doubt.round(6), kind="stable")[:most]
        return np.sort(scans[surest[doubt[surest] < _BENT]])

    def laid(self, scans: Ints, motions: Poses) -> Neighbourhood:
        submaps = [self.track.submaps[scan] for scan in scans]
        return Neighbourhood(submaps, motions @ self.track.poses[scans])

    def fit(self, seed: int, motion: Poses, gates: Sequence[float]) -> Fit:
        return self._fit(seed, self.stretch(seed), motion, gates)

    def grown(self, fit: Fit) -> Fit:
        """The fit of as much of the track as can be matched with its seed, reached by doubling."""
        while len(fit.scans) < LONGEST_STRETCH:
            scans = self.stretch(fit.scan, 2 * len(fit.scans))
            if len(scans) == len(fit.scans):
                break
            fit = self._fit(fit.scan, scans, carried(fit, self.track.poses, scans), WIDE)
        return fit

    def _fit(self, seed: int, scans: Ints, motions: Poses, gates: Sequence[float]) -> Fit:
        mine, given, count = self.laid(scans, motions), self.track.poses[scans], len(scans)
        near = self.others.near(mine, self.others.keys)
        information = np.diag(np.tile(_UNHELD**-2, count) / count)
        evidence = FitEvidence()
        if len(near):
            theirs, own = self.others.neighbourhood(near), np.arange(count)
            sigmas = np.sqrt(np.diff(self._variances[scans], axis=0))
            links = seams(given) if mine.has_tiles else springs(given, own[:-1], own[1:], sigmas)
            poses = Poses.joined([mine.poses, theirs.poses])
            free = np.arange(len(poses)) < count
            for gate in gates:
                pulls = constraints(mine, theirs, gate).between(own, np.flatnonzero(~free))
                graph = Constraints.joined([links, pulls])
                poses, held = relax(poses, graph, free, damping=_DAMPING / count)
                mine = mine.at(poses[:count])
            information = np.asarray(information + held)
            evidence = weigh(mine, theirs)
        at, motions = int(np.searchsorted(scans, seed)), mine.poses @ given.inverse()
        block = np.s_[3 * at : 3 * at + 3]
        covariance = np.linalg.inv(information)[block, block] + np.diag(_SUREST**2)
        pose = Fitted(motions[at], complex(given.positions[at]), covariance)
        return Fit(seed, pose, evidence, scans, motions, near)


def carried(fit: Fit, poses: Poses, scans: Ints) -> Poses:
    """The motion of each scan: that of the nearest scan that was fitted."""
    apart = np.abs(poses.positions[scans, None] - poses.positions[fit.scans])
    return fit.motions[apart.argmin(axis=1)]
