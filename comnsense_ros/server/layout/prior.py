"""What a building is likely to be at each cell, given the evidence: a small network's answer."""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor
from enum import IntEnum
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.geometry.components import components, windows_of
from comnsense_ros.core.geometry.raster import dilated
from comnsense_ros.core.memo import remembered
from comnsense_ros.core.model.evidence import Layer, Patch

WEIGHTS = Path(__file__).with_name("prior.onnx")
FEATURES = 6
CLASS_WEIGHTS = (1.0, 1.0, 1.0, 3.0, 1.5)
"""The labels have these weights in training, so the network errs towards walls and doorways."""
STRIDE = 16  # cells; the network halves its input four times
_TILE, _CONTEXT = 512, 64  # cells
_CERTAIN = 2**16 - 4  # a probability of 1, as it is kept


class Label(IntEnum):
    OUTSIDE = 0
    ROOM = 1
    HALLWAY = 2
    DOORWAY = 3
    WALL = 4


def features_of(patch: Patch) -> NDArray[np.uint8]:
    """The network's input layers, in 255ths."""
    others = patch.layers[Layer.HIGH_MISSES], patch.layers[Layer.LINTELS]
    features = np.empty((FEATURES, *patch.grid.shape), np.uint8)
    for k, layer in enumerate((patch.free, patch.struck, patch.tall, patch.walked, *others)):
        features[k] = np.minimum(np.multiply(layer, np.float32(255)) + np.float32(0.5), 255)
    return features


def predict(patch: Patch) -> NDArray[np.float32]:
    """The probability of each label at each cell. The patch's sides are multiples of `STRIDE`."""
    features, (rows, columns) = features_of(patch), patch.grid.shape
    result = np.zeros((len(Label), rows, columns), np.float32)
    result[Label.OUTSIDE] = 1
    bands = features.reshape(FEATURES, -1, STRIDE, columns).max(axis=2).max(axis=0)
    blocks = bands.reshape(len(bands), -1, STRIDE).any(axis=2)
    for box in windows_of(components(dilated(dilated(blocks)), False)[0]).values():
        (top, bottom), (left, right) = ((STRIDE * own.start, STRIDE * own.stop) for own in box)
        for y, x in product(range(top, bottom, _TILE), range(left, right, _TILE)):
            low, first = max(y - _CONTEXT, top), max(x - _CONTEXT, left)
            part = features[:, :bottom, :right][
                :, low : y + _TILE + _CONTEXT, first : x + _TILE + _CONTEXT
            ]
            if part.any():
                own = _averaged(part)[:, y - low :, x - first :][:, :_TILE, :_TILE]
                window = result[:, y : y + own.shape[1], x : x + own.shape[2]]
                np.divide(own, np.float32(_CERTAIN), out=window)
    return result


@remembered
def _averaged(features: NDArray[np.uint8]) -> NDArray[np.uint16]:
    """The mean over the mirror images, which steadies the answer and makes it mirror with them."""
    network = _network()

    def probabilities(down: int, across: int) -> NDArray[np.uint16]:
        given = np.divide(features[None, :, ::down, ::across], np.float32(255), order="C")
        odds = network.run(None, {"features": given})[0][0]
        np.exp(odds - odds.max(axis=0), out=odds)
        odds *= _CERTAIN / 4 / odds.sum(axis=0)
        return np.asarray(odds.astype(np.uint16)[:, ::down, ::across])

    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
        first, *others = pool.map(probabilities, (1, 1, -1, -1), (1, -1, 1, -1))
    return sum(others, first)


@cache
def _network() -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the mirror images run side by side instead
    return onnxruntime.InferenceSession(WEIGHTS, options, providers=["CPUExecutionProvider"])
