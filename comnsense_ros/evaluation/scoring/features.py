"""A plan or a truth file as shapes with their marks."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from shapely import affinity
from shapely.errors import ShapelyError
from shapely.geometry import shape
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.errors import StorageError
from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.plan import Plan
from comnsense_ros.export.plan_json import features_of

WAY_OUT = "give a truth.json from `comnsense simulate`, or a plan.json"
_DIMENSIONS = {"room": 2, "hallway": 2, "space": 2, "clear": 2, "wall": 1, "door": 1, "path": 1}
_FAULTS = (AttributeError, LookupError, RecursionError, ShapelyError, TypeError, ValueError)


@dataclass(frozen=True)
class Feature:
    kind: str
    shape: BaseGeometry
    level: int
    thickness: float
    marks: Mapping[str, Any]

    @classmethod
    def from_json(cls, entry: Mapping[str, Any]) -> Feature:
        marks, outline = entry["properties"], shape(entry["geometry"])
        wanted = _DIMENSIONS.get(marks["kind"])
        if wanted and shapely.get_dimensions(outline) != wanted:
            raise ValueError(f"a {marks['kind']} cannot be a {outline.geom_type}")
        if outline.is_empty or (outline.length and not outline.is_valid):
            raise ValueError(f"an invalid shape: {shapely.is_valid_reason(outline)}")
        thickness = float(marks.get("thickness") or 0.0)
        return cls(marks["kind"], outline, int(marks.get("level", 0)), thickness, marks)


@dataclass(frozen=True)
class Features:
    items: tuple[Feature, ...]

    def __iter__(self) -> Iterator[Feature]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self.items)

    def where(self, *kinds: str, **marks: str | bool) -> Features:
        """It selects by kinds and marks. An absent mark is false."""

        def fits(item: Feature) -> bool:
            return all(item.marks.get(name, False) == value for name, value in marks.items())

        return Features(tuple(item for item in self if item.kind in kinds and fits(item)))

    @property
    def shapes(self) -> list[BaseGeometry]:
        return [item.shape for item in self]

    @property
    def merged(self) -> BaseGeometry:
        return shapely.union_all(self.shapes or [shapely.Polygon()])

    @property
    def levels(self) -> set[int]:
        return {item.level for item in self}

    @property
    def reach(self) -> float:
        return float(np.abs(shapely.get_coordinates(self.shapes)).max(initial=0.0))

    def moved(self, pose: Pose2) -> Features:
        shapes = (shapely.transform(item.shape, pose.apply) for item in self)
        return Features(tuple(replace(a, shape=b) for a, b in zip(self, shapes, strict=True)))

    def side_by_side(self, pitch: float) -> Features:
        """It lays the storeys out in a row, so that they can be scored as one."""
        moved = (
            replace(item, shape=affinity.translate(item.shape, item.level * pitch)) for item in self
        )
        return Features(tuple(moved))


def features_of_plan(plan: Plan) -> Features:
    entries = (entry for level in plan.levels for entry in features_of(level))
    return Features(tuple(map(Feature.from_json, entries)))


@dataclass(frozen=True)
class Truth:
    features: Features
    observed_only: bool = False
    """Its spaces cover only the floor that the sensor saw."""
    own_frame: bool = False
    """A plan is to be fitted to its returns first."""

    @classmethod
    def read(cls, path: Path) -> Truth:
        """Read a truth file, or the truth.json of a simulation's folder."""
        file = path / "truth.json" if path.is_dir() else path
        try:
            return cls.from_document(json.loads(file.read_bytes()))
        except OSError as error:
            raise StorageError(f"{file}: cannot be read ({error.strerror}); {WAY_OUT}") from error
        except _FAULTS as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise StorageError(f"{file}: not a true plan ({cause}); {WAY_OUT}") from error

    @classmethod
    def from_document(cls, document: Mapping[str, Any]) -> Truth:
        """Where nothing says what was entered, as in a plain plan, all that was measured counts."""
        items = [Feature.from_json(entry) for entry in document["features"]]
        if not any("entered" in item.marks for item in items):
            items = [
                replace(item, marks={**item.marks, "entered": _counts(item)}) for item in items
            ]
        if not any(item.marks.get("entered") for item in items):
            raise ValueError("nothing in it was entered")
        marks = (bool(document.get(name)) for name in ("observed_only", "own_frame"))
        return cls(Features(tuple(items)), *marks)


def _counts(item: Feature) -> bool:
    return item.marks.get("status") != "inferred" and not item.marks.get("closed")
