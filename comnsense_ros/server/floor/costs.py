"""The parameters of the energy that a storey's labelling minimises."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Costs:
    furniture_length: float = 1.2
    """A flat face of this length, in metres, is as often furniture as wall."""

    # Where a space ends. The unit is a square metre of seen floor that is left out of every space.
    outline: float = 0.45
    """A metre of outline costs this."""
    face: float = 0.75
    """A metre of sure wall on the outline earns this."""
    unseen: float = 0.08
    """A square metre that nobody saw earns this beside seen floor, as furniture hides corners."""
    far: float = 0.3
    """Farther from the seen floor, it costs this."""

    # Where two spaces part. The unit is a metre of boundary across open floor.
    wall: float = 1.2
    """A metre of sure wall between two spaces earns this, and so does a doorway in one."""
    blocked: float = 0.2
    """A metre through clutter or unseen floor that joins on to a wall earns this."""
    furniture: float = 0.6
    """A metre through furniture that stands alone costs this."""
    gap: float = 0.43
    """Open floor costs this share where it continues a wall, and again beside a hallway."""
    through: float = 1.1
    """A metre across a hallway costs this more."""
    walked: float = 0.35
    """Open floor costs this share more where people walked, and less where they kept off."""
    bend: float = 1.1
    """A boundary costs this for each metre by which it strays from a straight line."""
    width: float = 0.44
    """A space earns this for each metre of its width, so boundaries pay where the floor narrows."""
    space: float = 0.4
    """Each space costs this, and as much again for each factor of e that it is short of a room."""
    row: float = 1.0
    """A room earns this for a way of its own onto a hallway, as the grammar's rows have."""
