"""A plan in the formats of other tools. Each format's library is imported only when asked for."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from comnsense_ros.core.errors import SettingsError
from comnsense_ros.core.storage.files import write_atomically
from comnsense_ros.export.formats.options import Files, Georeference, Options

if TYPE_CHECKING:
    from comnsense_ros.core.model.plan import Plan

__all__ = ["FORMATS", "Georeference", "export_plan", "render_plan", "write_files"]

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
}
FORMATS = tuple(_MODULES)


def export_plan(
    plan: Plan,
    name: str,
    folder: Path,
    place: Georeference | None = None,
    resolution: float = Options.resolution,
) -> list[Path]:
    """Write the plan in the named format. `place` is for geojson, `resolution` for nav2."""
    return write_files(render_plan(plan, name, Options(place, resolution)), Path(folder))


def render_plan(plan: Plan, name: str, options: Options) -> Files:
    if name not in FORMATS:
        raise SettingsError(f"there is no format {name!r}; choose from {', '.join(FORMATS)}")
    if not any(level.walls or level.spaces for level in plan.levels):
        raise SettingsError("the plan has no walls or spaces to export; map a recording first")
    try:
        module = import_module(f"{__name__}.{_MODULES[name]}")
        files: Files = getattr(module, f"{name}_files")(plan, options)
    except ModuleNotFoundError as error:
        package = str(error.name).partition(".")[0]
        raise SettingsError(
            f"the {name} format needs the {package} package; run `pip install {package}`"
        ) from error
    return files


def write_files(files: Files, folder: Path) -> list[Path]:
    for name, content in files.items():
        write_atomically(folder / name, content)
    return [folder / name for name in files]
