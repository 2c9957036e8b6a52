"""Laying a track into the atlas scan by scan, and closing the loops that it makes."""

from __future__ import annotations

import copy
from collections.abc import Iterator

import numpy as np

from comnsense_ros.core.geometry import Ints
from comnsense_ros.core.memo import remembered
from comnsense_ros.server.alignment.atlas import Atlas, in_batches
from comnsense_ros.server.alignment.correspondences import constraints
from comnsense_ros.server.alignment.layout import PARTNERS, Layout
from comnsense_ros.server.alignment.likelihood import seen_through
from comnsense_ros.server.alignment.matching import DECISIVE, ScoredFit, best_match
from comnsense_ros.server.alignment.plane import Poses
from comnsense_ros.server.alignment.pose_graph import Constraints
from comnsense_ros.server.alignment.priors import SAME_POSE, PosePrior
from comnsense_ros.server.alignment.submap import Neighbourhood
from comnsense_ros.server.alignment.tracks import Track
from comnsense_ros.server.store.anchor import Origin

STEP_ODDS, LOOP_ODDS = 4.0, -1.0
"""The prior log odds that a scan overlaps those just before it, and older ones near it."""
DRIFT_ODDS = -2.0  # of a track whose poses were said to come from a SLAM system
RECENT = 4  # scans, which are matched together to close a loop
_GATE = 0.15  # m
_STRAIN = 1.5  # m of wall
_TIED = 0.15  # m of uncertainty, below which all is one
_STILL = Poses.of([Origin()])


def close_own_loops(track: Track) -> None:
    if len(track) > 1 and not track.is_map:
        track.poses, track.drifts = _closed(copy.copy(track))


@remembered
def _closed(track: Track) -> tuple[Poses, bool]:
    atlas = Atlas([track])
    follow(atlas, 0, 0, _STILL, held=True)
    return atlas.poses[atlas.nodes(0)], track.drifts


def lay_map(atlas: Atlas, number: int, origin: Poses, motions: Poses, held: bool) -> None:
    """Put a map into the atlas, with each tile moved by its own motion."""
    atlas.open(number, origin, held)
    atlas.lay(atlas.nodes(number), motions @ atlas.tracks[number].poses)
    for batch in in_batches(atlas.nodes(number)):
        _take_agreeing(atlas, batch, doubted=False)


def follow(
    atlas: Atlas, number: int, seed: int, origin: Poses, held: bool, correct: bool = True
) -> None:
    """Put a track into the atlas, outwards from the scan `seed`, which `origin` places."""
    track, nodes = atlas.tracks[number], atlas.nodes(number)
    atlas.open(number, origin, held)
    drifted = track.drifts

    def lay(scans: Ints) -> None:
        onward, carried = int(np.sign(scans[0] - seed)), origin
        if onward:
            last = int(scans[0]) - onward
            carried = atlas.poses[int(nodes[last])] @ track.poses[last].inverse()
        atlas.lay(nodes[scans], carried @ track.poses[scans])

    def join(scan: int) -> None:
        if scan != seed:
            last = scan - (1 if scan > seed else -1)
            sigmas = track.odometry[max(scan, last)].tolist()
            atlas.join(int(nodes[scan]), int(nodes[last]), *sigmas)
            atlas.join(int(nodes[last]), int(nodes[scan]), *sigmas)

    scans = np.arange(len(track))
    for batch in (*in_batches(scans[seed:]), *in_batches(scans[:seed][::-1])):
        while len(batch):
            lay(batch)
            taken = 0 if correct and track.drifts else _take_agreeing(atlas, nodes[batch], correct)
            for scan in batch[: taken + 1].tolist():
                join(scan)
            if taken < len(batch):
                scan = int(batch[taken])
                atlas.lift(nodes[batch[taken + 1 :]])
                steps = np.sign(scan - seed) * np.arange(RECENT)
                recent = np.unique((scan - steps).clip(*sorted((seed, scan))))
                _match_scan(atlas, number, scan, recent, None if drifted else origin)
                atlas.offer(int(nodes[scan]))
            batch = batch[taken + 1 :]
    moved = np.abs(atlas.poses.positions[nodes] - origin.apply(track.reported.positions))
    track.drifts = drifted or bool(np.mean(moved > SAME_POSE) > 0.25)


def _take_agreeing(atlas: Atlas, scans: Ints, doubted: bool) -> int:
    """Poses that are not known to drift are taken as they are, until walls contradict one."""
    part, nodes = atlas.part(atlas.keys_around(scans, atlas.poses[scans]), scans)
    count, keys, matched = _agreeing(part, doubted)
    atlas.keys = np.append(atlas.keys, nodes[keys])
    for one in matched:
        atlas.hold(one.between(nodes, nodes))
    return count


@remembered
def _agreeing(layout: Layout, doubted: bool) -> tuple[int, Ints, list[Constraints]]:
    """Count the scans after the key scans that agree, and give their new keys and their ties."""
    known, count, parts = len(layout.keys), 0, []
    for node in np.arange(known, len(layout.submaps))[:, None]:
        mine = layout.neighbourhood(node)
        if len(near := layout.near(mine, layout.keys)):
            theirs = layout.neighbourhood(near)
            if doubted and max(seen_through(mine, theirs), seen_through(theirs, mine)) > _STRAIN:
                break
            parts.append(constraints(mine, theirs, _GATE).between(node, near))
        layout.offer(int(node[0]))
        count += 1
    return count, layout.keys[known:], [Constraints.joined(parts)] if parts else []


def _match_scan(atlas: Atlas, number: int, scan: int, recent: Ints, frame: Poses | None) -> None:
    """Match a scan to its neighbours. `frame` is the track's, unless it is known to drift."""
    track, first = atlas.tracks[number], int(atlas.starts[number])
    node = first + scan
    is_seed = len(recent) == 1
    for rank, (group, sigmas) in enumerate(_groups(atlas, node)):
        is_step = rank == 0 and (
            is_seed or bool(np.isin(first + recent, group).any()) or sigmas[0] < 2 * _TIED
        )
        odds = STEP_ODDS if is_step else LOOP_ODDS
        priors = (
            [] if is_seed else [PosePrior(_STILL, odds + DRIFT_ODDS * (frame is not None), sigmas)]
        )
        if is_seed or (frame is not None and not is_step):
            priors.append(PosePrior(_STILL, odds))
        elif frame is not None:
            priors.append(PosePrior(frame @ track.poses[scan] @ atlas.poses[node].inverse(), odds))
        scans = np.array([scan]) if is_step else recent[~np.isin(first + recent, group)]
        last = int(max(scan, scans.max())) + 1
        mine = Layout(track.submaps[:last], atlas.poses[first : first + last], scans)
        match = best_match(mine, track.odometry[:last], atlas.part(group)[0], priors, False, scan)
        # The scan before certainly lies nearby, so then the question is only which fit is right.
        if (
            not match
            or match.has_rival
            or (match.fit.evidence.log_ratio() if is_step else match.log_odds) < DECISIVE
        ):
            continue
        _tie(atlas, first + match.fit.scan, group, match)
        if is_seed or match.fit.pose.is_at(_STILL):
            continue
        track.drifts = True
        if is_step:
            atlas.lay(node, match.motion @ atlas.poses[node])
        # An error that one step cannot explain has added up along the way.
        is_leap = not match.fit.pose.is_like(
            _STILL, match.fit.pose.place, 3 * track.odometry[scan, 0]
        )
        if not is_step or (is_leap and sigmas[0] > 2 * track.odometry[scan, 0]):
            atlas.close_loop()
            return


def _groups(atlas: Atlas, node: int) -> Iterator[tuple[Ints, tuple[float, float]]]:
    """The nearby key scans in groups, by the uncertainty of their poses relative to the scan."""
    near = atlas.near(atlas.neighbourhood(np.array([node])), atlas.keys, 3.0, 2 * PARTNERS)
    sigmas = atlas.uncertainty(node, near)
    order = np.argsort(sigmas[:, 0], kind="stable")
    levels = np.log2(np.maximum(sigmas[order, 0], _TIED))
    for group in np.split(order, np.flatnonzero(np.diff(levels) > 1) + 1) if len(near) else ():
        shift, turn = sigmas[group.min()].tolist()
        yield near[np.sort(group)], (shift, turn)


def _tie(atlas: Atlas, node: int, group: Ints, match: ScoredFit) -> None:
    """Add a match's corresponding faces to the pose graph."""
    mine = Neighbourhood([atlas.submaps[node]], match.fit.pose.motion @ atlas.poses[node])
    matched = constraints(mine, atlas.neighbourhood(group), _GATE).between(np.array([node]), group)
    atlas.hold(matched)
    covariance = match.fit.pose.covariance
    sigmas = np.sqrt([np.linalg.eigvalsh(covariance[:2, :2])[1], covariance[2, 2]])
    others, shared = np.unique(matched.second, return_inverse=True)
    pulls = np.bincount(shared, matched.stiffness)
    for other in others[pulls > pulls.max(initial=0.0) / 2].tolist():
        atlas.join(node, other, *sigmas)
        atlas.join(other, node, *sigmas)
