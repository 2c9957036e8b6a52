"""Shapes as RViz markers."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from geometry_msgs.msg import Point
from numpy.typing import ArrayLike
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from comnsense_ros.core.geometry import Floats

Colour = tuple[float, float, float, float]
DEFAULT_FRAME = "map"


def lift(points: ArrayLike, z: float) -> Floats:
    """Turn points of the plane, in any nesting, into rows of x, y, z."""
    flat = np.reshape(points, (-1, 2))
    return np.column_stack([flat, np.full(len(flat), z)])


def _marker(kind: int, name: str, colour: Colour, number: int) -> Any:
    red, green, blue, alpha = colour
    return Marker(type=kind, ns=name, id=number, color=ColorRGBA(r=red, g=green, b=blue, a=alpha))


def _of_points(kind: int, name: str, parts: Iterable[Floats], colour: Colour) -> Any:
    marker = _marker(kind, name, colour, 0)
    marker.points = [Point(x=x, y=y, z=z) for part in parts for x, y, z in part.tolist()]
    if not marker.points:
        marker.action = Marker.DELETE
    return marker


def lines(name: str, ends: Iterable[Floats], colour: Colour, width: float) -> Any:
    marker = _of_points(Marker.LINE_LIST, name, ends, colour)
    marker.scale.x = width
    return marker


def triangles(name: str, corners: Iterable[Floats], colour: Colour) -> Any:
    marker = _of_points(Marker.TRIANGLE_LIST, name, corners, colour)
    marker.scale.x = marker.scale.y = marker.scale.z = 1.0
    # Without these, RViz shades the floor dark grey when it is seen aslant.
    marker.colors = [marker.color] * len(marker.points)
    return marker


def balls(name: str, centres: Iterable[Floats], colour: Colour, diameter: float) -> Any:
    marker = _of_points(Marker.SPHERE_LIST, name, centres, colour)
    marker.scale.x = marker.scale.y = marker.scale.z = diameter
    return marker


def dots(name: str, centres: Iterable[Floats], colour: Colour, size: float) -> Any:
    marker = _of_points(Marker.POINTS, name, centres, colour)
    marker.scale.x = marker.scale.y = size
    return marker


def label(name: str, number: int, text: str, at: Floats, colour: Colour, height: float) -> Any:
    marker = _marker(Marker.TEXT_VIEW_FACING, name, colour, number)
    x, y, z = at.ravel().tolist()
    marker.pose.position = Point(x=x, y=y, z=z)
    marker.text, marker.scale.z = text, height
    return marker


def update(frame_id: str, markers: Iterable[Any]) -> Any:
    """Replace the markers of the same names, and remove those that came out empty."""
    array = MarkerArray(markers=list(markers))
    for marker in array.markers:
        marker.header.frame_id = frame_id or DEFAULT_FRAME
    return array


def replacement(frame_id: str, markers: Iterable[Any]) -> Any:
    """Replace all that the topic showed before."""
    drawn = (marker for marker in markers if marker.action == Marker.ADD)
    return update(frame_id, [Marker(action=Marker.DELETEALL), *drawn])
