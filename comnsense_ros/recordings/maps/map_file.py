"""A map server's YAML file and its image."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path, PureWindowsPath

import numpy as np
from PIL import Image

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.geometry import Bools, Ints, Pose2
from comnsense_ros.core.model.frames import MapTile
from comnsense_ros.core.storage.yaml_input import Entry, load_yaml
from comnsense_ros.recordings.limits import MAX_MAP_PIXELS
from comnsense_ros.recordings.maps.grid import OccupancyGrid, require_usable
from comnsense_ros.recordings.recording import Recording, content_id, name_of

MODES = ("trinary", "scale", "raw")
UNKNOWN_GREY = 205
"""What map savers write for unknown, beside a `free_thresh` that often calls it free."""
_THRESHOLDS = {"free_thresh": 0.25, "occupied_thresh": 0.65}


class MapRecording(Recording):
    def __init__(self, path: Path) -> None:
        super().__init__(path, name_of(path))
        self._grid = grid = read_map(path, self.note)
        if not grid.free.any() or grid.free.all():
            lacking = "occupied" if grid.free.any() else "free"
            raise RecordingError(f"no pixel is {lacking}; check negate, mode and the thresholds")
        place = repr((grid.origin, grid.resolution, grid.free.shape)).encode()
        self.id = content_id(
            [place, *(np.packbits(m).tobytes() for m in (grid.free, grid.occupied))]
        )
        self.readings = sum(1 for _ in grid.tiles())
        height, width = grid.free.shape
        self.contents.append(
            f"An occupancy map of {width}x{height} pixels of {grid.resolution:g} m, with "
            f"{np.count_nonzero(grid.free) * grid.resolution**2:,.0f} m2 of free floor"
        )

    def events(self) -> Iterator[MapTile]:
        return self._grid.tiles()


def read_map(path: Path, note: Callable[[str], None] = lambda _: None) -> OccupancyGrid:
    keys = load_yaml(path).mapping(required=("image", "resolution", "origin"))
    origin = [entry.number() for entry in keys["origin"].sequence()]
    if len(origin) != 3:
        raise keys["origin"].error("expected [x, y, yaw]")
    if origin[2]:
        note(f"its origin's yaw of {origin[2]:g} is ignored, as Nav2's AMCL and costmaps ignore it")
    mode = keys["mode"].text().strip().lower() if "mode" in keys else MODES[0]
    if mode not in MODES:
        raise keys["mode"].error(f"expected one of {', '.join(MODES)}")
    free_up_to, occupied_from = (
        keys[key].number((0, 1)) if key in keys else usual for key, usual in _THRESHOLDS.items()
    )
    resolution = keys["resolution"].number()
    grey, opaque = _pixels(_image_path(path, keys["image"].text(), note), resolution)

    shades = np.arange(256, dtype=np.float32)  # as in Nav2, so that the same greys meet a threshold
    if mode == "raw":
        occupancy = np.where(shades <= 100, shades / 100, np.nan)
    else:
        negated = "negate" in keys and _is_set(keys["negate"])
        occupancy = shades / 255 if negated else 1 - shades / 255
        # A negated picture has its unknown grey inverted too, or else left as it was.
        occupancy[[UNKNOWN_GREY, 255 - UNKNOWN_GREY if negated else UNKNOWN_GREY]] = np.nan
    free = occupancy <= np.float32(free_up_to)
    occupied = (occupancy >= np.float32(occupied_from)) & ~free
    return OccupancyGrid(
        "map", Pose2(*origin[:2]), resolution, free[grey] & opaque, occupied[grey] & opaque
    )


def _is_set(entry: Entry) -> bool:
    return entry.integer((0, 1)) == 1 if entry.text().strip().isdecimal() else entry.flag()


def _image_path(yaml: Path, named: str, note: Callable[[str], None]) -> Path:
    """Find the image. Savers write its path on the robot, and users rename both files."""
    beside = yaml.parent / PureWindowsPath(named).name
    for candidate in yaml.parent / named, beside:
        if candidate.is_file():
            return candidate
    for renamed in (yaml.with_name(yaml.stem + end) for end in (beside.suffix, ".pgm", ".png")):
        if renamed.is_file():
            note(f"its image {named!r} is gone; using {renamed.name!r}")
            return renamed
    raise RecordingError(f"its image {named!r} is gone; put {beside.name!r} beside this file")


def _pixels(path: Path, resolution: float) -> tuple[Ints, Bools]:
    """Each pixel's grey and whether it is opaque, from the bottom row up."""
    try:
        with Image.open(path) as image:
            require_usable(*image.size, resolution)
            if image.mode.startswith("I"):  # 16 bits
                grey = (np.asarray(image)[::-1] >> 8).astype(np.uint8)
                return grey, np.ones(grey.shape, bool)
            grey, alpha = np.asarray(image.convert("RGBA").convert("LA"))[::-1].transpose(2, 0, 1)
            return grey, alpha == 255
    except Image.DecompressionBombError as error:
        raise RecordingError(f"{path.name} has more than {MAX_MAP_PIXELS:,} pixels") from error
    except (OSError, ValueError, SyntaxError) as error:
        raise RecordingError(f"{path.name} is no readable PGM or PNG image ({error})") from error
