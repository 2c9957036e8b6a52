"""How a setting is declared. Files, flags, ROS parameters and the reference page derive from it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TypeVar

Value = bool | int | float | str
V = TypeVar("V", bool, int, float, str)


@dataclass(frozen=True)
class Meaning:
    text: str
    unit: str = ""
    limits: tuple[float, float] | None = None


def setting(default: V, text: str, unit: str = "", limits: tuple[float, float] | None = None) -> V:
    return field(default=default, metadata={"meaning": Meaning(text, unit, limits)})
