"""A correction in plain words."""

from __future__ import annotations

import math

from comnsense_ros.core.model.review import Correction
from comnsense_ros.export.measures import name_of

_SENTENCES = {
    "name": "Named {id} “{value}”",
    "kind": "Made {id} a {value}",
    "merge": "Merged {other} into {id}",
    "split": "Split {id}",
    "confirm": "Confirmed {id}",
    "wall": "Drew a wall",
    "door": "Added a door",
    "opening": "Added an opening",
    "window": "Added a window",
    "room": "Closed off a room",
    "column": "Added a column",
    "stairs": "Added stairs",
    "lift": "Marked a lift",
    "keepout": "Marked a keep-out zone",
    "charger": "Marked a charger",
    "parking": "Marked a parking place",
    "corner": "Moved a corner",
    "move": "Moved {id} by {metres} m",
    "thickness": "Made {id} {metres} m thick",
    "remove": "Removed {id}",
    "dismiss": "Dismissed a thing to check",
    "locate": "Put the plan on the Earth",
    "project": "Named the project “{value}”",
    "place": "Placed the recording of {first}",
    "date": "Dated the recording of {first} to {value}",
}
_BY_LAST_WORD = {
    ("name", ""): "Cleared the name of {id}",
    ("project", ""): "Cleared the project's name",
    ("place", "none"): "Forgot the pose of {first}",
    ("kind", "opening"): "Made {id} an opening",
    ("swing", "hinge"): "Hinged {id} at its other end",
    ("swing", "side"): "Let {id} open the other way",
    ("automatic", "yes"): "Made {id} automatic",
    ("automatic", "no"): "Made {id} manual",
}


def sentence_of(correction: Correction) -> str:
    if not correction.arguments:
        return correction.text
    action, first, last = correction.action, correction.arguments[0], correction.arguments[-1]
    sentence = _BY_LAST_WORD.get((action, last)) or _SENTENCES[action]
    metres = math.nan
    if action in ("move", "thickness"):
        metres = float(last.lstrip("-\N{MINUS SIGN}").removesuffix("m"))
    return sentence.format(
        id=name_of(first), other=name_of(last), first=first, value=last, metres=f"{metres:g}"
    )
