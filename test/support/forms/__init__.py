"""One depth walk, recorded again in the many forms that people bring.

Each form takes the events of a walk with one moving and one static transform, and a folder, and
gives the path to map.
"""

from support.forms import containers, folders, poses, sensors
from support.forms.common import FORMS, IMAGE, SHIFTS, in_world, is_moving

__all__ = [
    "FORMS",
    "IMAGE",
    "SHIFTS",
    "containers",
    "folders",
    "in_world",
    "is_moving",
    "poses",
    "sensors",
]
