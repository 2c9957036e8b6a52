"""A scan's obstacle cells as a deflated bitmap."""

from __future__ import annotations

import zlib

import numpy as np
from numpy.typing import ArrayLike, NDArray

from comnsense_ros.core.errors import ReportError
from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.report import OBSTACLE_CELL
from comnsense_ros.core.wire.quantising import to_steps

MAX_SIDE = 1_400  # cells, which is as far as a face can lie
MAX_CELLS = 100_000
_HEADER = np.dtype(("<i2", 4))
_RAW_DEFLATE = -15


def pack_obstacles(centres: Floats) -> NDArray[np.uint8]:
    if not len(centres):
        return np.empty(0, np.uint8)
    cells = to_steps(centres - OBSTACLE_CELL / 2, OBSTACLE_CELL).reshape(-1, 2).astype(np.intp)
    first = cells.min(axis=0)
    columns, rows = (cells - first).T
    bitmap = np.zeros((rows.max() + 1, columns.max() + 1), bool)
    bitmap[rows, columns] = True
    deflater = zlib.compressobj(9, wbits=_RAW_DEFLATE)
    body = deflater.compress(np.packbits(bitmap, axis=1).tobytes()) + deflater.flush()
    return np.frombuffer(np.array([*first, *bitmap.shape], _HEADER.base).tobytes() + body, np.uint8)


def unpack_obstacles(packed: ArrayLike) -> Floats:
    data = np.asarray(packed, np.uint8).tobytes()
    if not data:
        return np.empty((0, 2))
    try:
        x, y, height, width = np.frombuffer(data, _HEADER, 1)[0].tolist()
        if not (0 < height <= MAX_SIDE and 0 < width <= MAX_SIDE):
            raise ValueError(f"the bitmap is {width} by {height} cells")
        stride = -(-width // 8)
        bits = zlib.decompressobj(_RAW_DEFLATE).decompress(
            data[_HEADER.itemsize :], height * stride
        )
        bitmap = np.unpackbits(np.frombuffer(bits, np.uint8).reshape(height, stride), axis=1)
    except (ValueError, zlib.error) as error:
        raise ReportError(f"its obstacles are damaged: {error}") from error
    if np.count_nonzero(bitmap) > MAX_CELLS:
        raise ReportError(f"it has more than {MAX_CELLS:,} obstacle cells")
    rows, columns = np.nonzero(bitmap)
    centres: Floats = (np.stack([columns + x, rows + y], axis=1) + 0.5) * OBSTACLE_CELL
    return centres
