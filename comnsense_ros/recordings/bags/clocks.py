"""How the stamps of a bag's topics relate to each other and to the bag's own clock."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median

from comnsense_ros.recordings.bags.inventory import Inventory, TopicSummary
from comnsense_ros.recordings.messages.kinds import Kind

_TOLERATED_LAG = 1.0


@dataclass
class Clocks:
    shifts: dict[str, float] = field(default_factory=dict)
    """These seconds are added to the stamps of a sensor that runs on a clock of its own."""
    unstamped: dict[str, float] = field(default_factory=dict)
    """These seconds are added to the bag's time for a sensor whose stamps never advance."""
    merge: bool = False
    """It says whether topics are stored so far apart that each must be read on its own."""
    strangers: list[str] = field(default_factory=list)
    """These range topics have no time in common with the poses, by either clock."""
    offset: float = 0.0
    """The bag's clock is this many seconds ahead of the poses' stamps."""
    notes: list[str] = field(default_factory=list)


def _lags(topic: TopicSummary) -> list[float]:
    return sorted(time - stamp for time, stamp in topic.clocks)


def _stamps(topic: TopicSummary) -> tuple[float, float]:
    """Return the first and last, as far as a sample of them and the bag's clock tell."""
    (early, first), (late, last) = topic.clocks[0], topic.clocks[-1]
    return first - (early - topic.first), last + (topic.last - late)


def compare_clocks(inventory: Inventory, channels: dict[str, Kind]) -> Clocks:
    clocks = Clocks()
    topics = [(inventory.topics[name], kind) for name, kind in channels.items()]
    poses = [t for t, kind in topics if (kind is Kind.TF or kind.is_pose) and t.clocks]
    if not poses:
        lags = [lag for topic, kind in topics if kind.is_range for lag in _lags(topic)]
        clocks.offset = min(lags, default=0.0)
        return clocks
    reference = max(poses, key=lambda topic: topic.count)
    pose_lags, (first, last) = _lags(reference), _stamps(reference)
    pose_lag = clocks.offset = pose_lags[len(pose_lags) // 10]
    clocks.merge = any(abs(median(_lags(t)) - median(pose_lags)) > _TOLERATED_LAG for t in poses)
    for topic in (topic for topic, kind in topics if kind.is_range):
        if len({stamp for _, stamp in topic.clocks}) < min(2, topic.count):
            clocks.unstamped[topic.name] = -pose_lag
            clocks.notes.append(f"{topic.name} has no usable stamps; using the bag's clock")
            continue
        lags, (start, end) = _lags(topic), _stamps(topic)
        together = min(topic.last, reference.last) - max(topic.first, reference.first) > 0
        if together and (start > last or end < first):
            shift = clocks.shifts[topic.name] = lags[len(lags) // 10] - pose_lag
            clocks.notes.append(
                f"{topic.name} is stamped {-shift:+.2f} s off the poses' clock; matched to it by "
                "the bag's clock, which may blur fast turns"
            )
        elif start > last + _TOLERATED_LAG or end < first - _TOLERATED_LAG:
            clocks.strangers.append(topic.name)
        elif abs(median(lags) - median(pose_lags)) > _TOLERATED_LAG or not together:
            clocks.merge = True
    overlaps = (earlier.last - later.first for earlier, later in pairwise(inventory.parts))
    clocks.merge |= max(overlaps, default=0.0) > _TOLERATED_LAG
    return clocks
