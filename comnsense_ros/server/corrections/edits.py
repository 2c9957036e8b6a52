"""A correction as it is asked for, and as it is stored."""

from __future__ import annotations

import math
import re
import shlex
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone

from comnsense_ros.core.errors import CorrectionError
from comnsense_ros.core.geometry import Point
from comnsense_ros.core.settings.alignment import StartPose
from comnsense_ros.server.corrections.ids import Known
from comnsense_ros.server.corrections.places import TiedShape

USAGE = {
    "name": "ID TEXT",
    "kind": "ID room|hallway|wall|door|opening",
    "merge": "ID ID",
    "split": "ID X,Y X,Y",
    "confirm": "ID",
    **dict.fromkeys(("door", "opening", "window", "corner"), "X,Y X,Y"),
    **dict.fromkeys(("wall", "room", "column", "stairs", "lift", "keepout"), "X,Y X,Y..."),
    "move": "ID METRES",
    "thickness": "ID METRES",
    "swing": "ID hinge|side",
    "automatic": "ID yes|no",
    **dict.fromkeys(("charger", "parking"), "X,Y [DEGREES]"),
    "remove": "ID",
    "dismiss": "X,Y",
    "locate": "X,Y LAT,LON X,Y LAT,LON",
    "project": "TEXT",
    "date": "DEVICE YYYY-MM-DD",
}
MOST_POINTS = 100
LONGEST_TEXT = 200
_FARTHEST = 1e8  # m; map projections stay below it


@dataclass(frozen=True)
class Edit:
    number: int
    action: str
    arguments: tuple[str, ...]
    targets: tuple[Known, ...] = ()
    """The features that the arguments name, as they were then."""
    line: TiedShape | None = None
    """What the points among the arguments stand for, or the leaf of a door that swings."""
    made: tuple[Known, ...] = ()
    """The features that it added or parted, so that they get the same ids in every plan."""
    recording: str | None = None
    """The one that it gives a date."""
    replaced: Mapping[str, StartPose | None] = field(default_factory=dict)
    """The start poses that `place` changed, as they were before."""

    @property
    def place(self) -> TiedShape | None:
        """A project name and a date have none."""
        return self.line or next((target.place for target in self.targets), None)

    @property
    def text(self) -> str:
        words = (w if re.fullmatch(r"[\w,.+-]+", w) else shlex.quote(w) for w in self.arguments)
        return " ".join((self.action, *words))

    def given(self, form: str) -> list[str]:
        """The arguments that stand where the action's usage has `form`."""
        forms = _forms(self.action, len(self.arguments))
        return [word for word, own in zip(self.arguments, forms, strict=True) if own == form]


def _forms(action: str, count: int) -> list[str]:
    """The action's usage, with its last part repeated or left out if that gives `count` parts."""
    *forms, last = USAGE[action].split()
    if last.endswith("..."):
        return forms + [last.removesuffix("...")] * max(count - len(forms), 1)
    return forms if last.startswith("[") and count == len(forms) else [*forms, last.strip("[]")]


def parse_edit(number: int, action: str, arguments: Sequence[str]) -> Edit:
    """Check all that can be checked without a plan."""
    if action not in USAGE:
        raise CorrectionError(f"{action!r:.40} is no correction; use {', '.join(USAGE)} or undo")
    forms, words = USAGE[action].split(), list(arguments)
    if forms[-1] == "TEXT" and len(words) > len(forms):
        words[len(forms) - 1 :] = [" ".join(words[len(forms) - 1 :])]
    elif "X,Y" in forms:  # as in "1.5, 2" or "(1.5, 2)", with or without quotes
        words = re.sub(r"\s*,\s*", ",", re.sub(r"[()\[\]]", " ", " ".join(words))).split()
    if len(words) > MOST_POINTS:
        raise CorrectionError(f"{action} takes {MOST_POINTS} points at most")
    if len(words) != len(forms := _forms(action, len(words))):
        raise CorrectionError(f"{action} takes {USAGE[action]}")
    return Edit(number, action, tuple(map(_cleaned, forms, words)))


def _cleaned(form: str, word: str) -> str:
    word = word.strip()
    if form == "TEXT":
        return _text(word)
    if form == "ID" and re.fullmatch(
        r"[A-Za-z]+([ _][A-Za-z]+)?[ _]\d+", word
    ):  # drawings show "Room 3"
        return word.lower().replace(" ", "_")
    if form == "METRES" and not metres(word):
        raise CorrectionError("0 m changes nothing")
    if form == "DEGREES":
        degrees(word)
    if form == "LAT,LON":
        place_on_earth(word)
    if form == "YYYY-MM-DD":
        noon_of(word)
    if "|" in form and (word := word.lower()) not in form.split("|"):
        raise CorrectionError(f"{word!r:.40} is not one of {form.replace('|', ', ')}")
    return word


def _text(word: str) -> str:
    text = re.sub(r"[\t\r\n\u2028\u2029]+", " ", word)
    if len(text) > LONGEST_TEXT:
        raise CorrectionError(f"a name may have {LONGEST_TEXT} characters, not {len(text)}")
    for character in text:
        if unicodedata.category(character) in ("Cc", "Cs") or character in "\ufffe\uffff":
            raise CorrectionError(f"a name cannot hold the character {character!a}; leave it out")
    return text


def _number(word: str, unit: str) -> float:
    try:
        return float(word.replace("\N{MINUS SIGN}", "-").removesuffix(unit))
    except ValueError:
        return math.nan


def metres(word: str) -> float:
    if not abs(value := _number(word, "m")) < _FARTHEST:
        raise CorrectionError(f"{word!r:.40} is not a number of metres, such as 0.25 or -1.5")
    return value


def degrees(word: str) -> float:
    if not abs(value := _number(word, "°")) <= 360:
        raise CorrectionError(f"{word!r:.40} is not a number of degrees from -360 to 360")
    return value


def point_of(word: str) -> Point:
    if word.count(",") != 1:
        raise CorrectionError(f"{word!r:.40} is not a point; give X,Y in metres, as in 1.5,-2")
    x, y = map(metres, word.split(","))
    return x, y


def place_on_earth(word: str) -> Point:
    latitude, longitude, *more = *(_number(part, "°") for part in word.split(",")), math.nan
    if len(more) != 1 or not (abs(latitude) <= 90 and abs(longitude) <= 180):
        raise CorrectionError(
            f"{word!r:.40} is no place on the Earth; give LAT,LON in degrees, as in 48.745,9.107"
        )
    return latitude, longitude


def noon_of(day: str) -> float:
    """Seconds since 1970 in the middle of a day by UTC."""
    try:
        midnight = datetime.strptime(day, "%Y-%m-%d").replace(tzinfo=timezone.utc)
    except ValueError:
        raise CorrectionError(f"{day!r:.40} is not a date; write it as 2025-03-31") from None
    if midnight.year < 1970:
        raise CorrectionError(f"{day} is too early; a date must lie in 1970 or later")
    return midnight.timestamp() + 12 * 3600
