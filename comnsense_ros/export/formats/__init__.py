"""A plan in the formats of other tools. Each format's library is imported only when asked for."""

from __future__ import annotations

import re
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from comnsense_ros.core.errors import SettingsError
from comnsense_ros.core.storage.files import Tell, warn, write_files
from comnsense_ros.export.formats.options import Files, Georeference, Options

if TYPE_CHECKING:
    from comnsense_ros.core.model.plan import Plan

__all__ = ["FORMATS", "Georeference", "export_plan", "render_plan", "write_exports"]

_MODULES = {
    "nav2": "nav2",
    "dxf": "dxf",
    "ifc": "ifc",
    "rmf": "rmf",
    "geojson": "geojson",
    "svg": "drawings",
    "png": "drawings",
    "pdf": "drawings",
    "glb": "glb",
    "csv": "schedule",
    "nav2_walls": "nav2",
    "nav2_keepout": "nav2",
    "nav2_route": "route",
    "goals": "goals",
}
FORMATS = tuple(_MODULES)
MAX_SPAN = 10_000.0  # m of one storey


def export_plan(
    plan: Plan,
    name: str,
    folder: Path,
    place: Georeference | None = None,
    resolution: float = Options.resolution,
    robot_radius: float = Options.robot_radius,
    *,
    scale: int | None = None,
    paper: str | None = None,
    notes: bool = False,
) -> list[Path]:
    """Write the plan in the named format.

    `Options` says what the arguments after `folder` mean.
    """
    files = render_plan(plan, name, Options(place, resolution, robot_radius, scale, paper, notes))
    return write_exports(plan, files, Path(folder))


def render_plan(plan: Plan, name: str, options: Options) -> Files:
    if name not in FORMATS:
        raise SettingsError(f"there is no format {name!r}; choose from {', '.join(FORMATS)}")
    if not any(level.walls or level.spaces for level in plan.levels):
        raise SettingsError("the plan has no walls or spaces to export; map a recording first")
    for level in plan.levels:
        corners = [end for line in (*level.walls, *level.doors) for end in (line.start, line.end)]
        corners += [(x, y) for space in level.spaces for x, y, *_ in space.outline.exterior.coords]
        if any(max(axis) - min(axis) > MAX_SPAN for axis in zip(*corners, strict=False)):
            raise SettingsError(
                f"level {level.index} spans more than {MAX_SPAN:,.0f} m; remove its stray vertex"
            )
    plan = replace(plan, location=options.place or plan.location)
    try:
        module = import_module(f"{__name__}.{_MODULES[name]}")
        files: Files = getattr(module, f"{name}_files")(plan, options)
    except ModuleNotFoundError as error:
        package = str(error.name).partition(".")[0]
        raise SettingsError(
            f"the {name} format needs the {package} package; run `pip install {package}`"
        ) from error
    return files


def write_exports(plan: Plan, files: Files, folder: Path, tell: Tell = warn) -> list[Path]:
    """Write the files, and remove ours of any storey that is gone, whatever their format."""
    storeys = {f"level_{level.index}" for level in plan.levels}

    def is_stale(name: str) -> bool:
        storey = re.match(r"level_-?\d+", name)
        return storey is not None and storey[0] not in storeys

    return write_files(files, folder, tell, is_stale)
