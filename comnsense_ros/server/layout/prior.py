"""What a building is likely to be at each cell, given the evidence: a small network's answer."""

from __future__ import annotations

from enum import IntEnum
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from comnsense_ros.core.geometry.raster import dilated
from comnsense_ros.core.memo import remembered
from comnsense_ros.core.model.evidence import Layer, Patch

WEIGHTS = Path(__file__).with_name("prior.onnx")
FEATURES = 6
CLASS_WEIGHTS = (1.0, 1.0, 1.0, 3.0, 1.5)
"""The labels have these weights in training, so the network errs towards walls and doorways."""
STRIDE = 16  # cells; the network halves its input four times
_TILE, _CONTEXT = 512, 64  # cells


class Label(IntEnum):
    OUTSIDE = 0
    ROOM = 1
    HALLWAY = 2
    DOORWAY = 3
    WALL = 4


def features_of(patch: Patch) -> NDArray[np.float32]:
    others = patch.layers[[Layer.HIGH_MISSES, Layer.LINTELS]].clip(max=1)
    return np.stack([patch.free, patch.struck, patch.tall, patch.walked, *others], dtype=np.float32)


def predict(patch: Patch) -> NDArray[np.float32]:
    """The probability of each label at each cell. The patch's sides are multiples of `STRIDE`."""
    features, (rows, columns) = features_of(patch), patch.grid.shape
    result = np.zeros((len(Label), rows, columns), np.float32)
    result[Label.OUTSIDE] = 1
    blocks = features.max(axis=0).reshape(rows // STRIDE, STRIDE, -1, STRIDE).max(axis=(1, 3)) > 0
    for box in ndimage.find_objects(ndimage.label(dilated(dilated(blocks)))[0]):
        (top, bottom), (left, right) = ((STRIDE * own.start, STRIDE * own.stop) for own in box)
        for y, x in product(range(top, bottom, _TILE), range(left, right, _TILE)):
            low, first = max(y - _CONTEXT, top), max(x - _CONTEXT, left)
            part = features[:, :bottom, :right][
                :, low : y + _TILE + _CONTEXT, first : x + _TILE + _CONTEXT
            ]
            if part.any():
                own = _averaged(part)[:, y - low :, x - first :][:, :_TILE, :_TILE]
                result[:, y : y + own.shape[1], x : x + own.shape[2]] = own
    return result


@remembered
def _averaged(features: NDArray[np.float32]) -> NDArray[np.float32]:
    """The mean over the mirror images, which steadies the answer and makes it mirror with them."""
    total = np.zeros((len(Label), *features.shape[1:]), np.float32)
    for down, across in product((1, -1), repeat=2):
        given = np.ascontiguousarray(features[None, :, ::down, ::across])
        scores = _network().run(None, {"features": given})[0][0]
        odds = np.exp(scores - scores.max(axis=0))
        total += (odds / odds.sum(axis=0))[:, ::down, ::across]
    return total / np.float32(4)


@cache
def _network() -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the result must not depend on the number of cores
    options.enable_cpu_mem_arena = False
    return onnxruntime.InferenceSession(WEIGHTS, options, providers=["CPUExecutionProvider"])
