"""The list of forms, and what they are made with."""

import numpy as np
from support.bags import rows_of, write_mcap
from support.box_room import matrix_of, register, transform

from comnsense_ros.core.model.frames import DepthImage, Transform

FORMS = {}
IMAGE = "/camera/depth/image_raw"
FAR = (650_000.0, 5_400_000.0, 300.0)
SHIFTS = {"far_from_the_origin": FAR, "floor_at_any_height": (0, 0, -37.5)}
"""Where a form moves the world to."""


def form(function):
    FORMS[function.__name__] = function
    return function


def row_form(function):
    FORMS[function.__name__] = lambda e, folder: write_mcap(folder / "walk.mcap", function(e))
    return function


def event_form(function):
    FORMS[function.__name__] = lambda e, folder: write_mcap(
        folder / "walk.mcap", rows_of(function(e))
    )
    return function


def is_moving(event):
    return isinstance(event, Transform) and not event.static


def mount_of(events):
    return next(event for event in events if isinstance(event, Transform) and event.static)


def in_world(events, world):
    return [
        transform(e.stamp, e.parent, e.child, world @ matrix_of(e)) if is_moving(e) else e
        for e in events
    ]


def with_images(events, convert, topic=IMAGE):
    images = (event for event in events if isinstance(event, DepthImage))
    return [
        (time, topic, convert(message.header, next(images)))
        if name == IMAGE
        else (time, name, message)
        for time, name, message in rows_of(events)
    ]


def metres(image):
    return np.where(image.depth > 0, image.depth * image.scale, np.nan).astype(np.float32)


def xyz(points, kind=np.float32):
    return {axis: values.astype(kind) for axis, values in zip("xyz", points.T, strict=True)}


def optical_poses(events):
    """Each image with its camera's pose."""
    return [(frame.reading, frame.pose) for frame in register(events)[0]]
