"""The trained network in 8-bit integers, which run three times as fast."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from onnxruntime import quantization

CROPS, SIDE = 40, 192  # whose activations set the scales


class _Crops(quantization.CalibrationDataReader):
    def __init__(self, examples: Sequence[NDArray[np.uint8]]) -> None:
        self._examples = iter(examples[:CROPS])

    def get_next(self) -> dict[str, NDArray[np.float32]] | None:
        if (example := next(self._examples, None)) is None:
            return None
        crop = example[:-1, :SIDE, :SIDE]
        padding = [(0, 0), *((0, SIDE - size) for size in crop.shape[1:])]
        return {"features": (np.pad(crop, padding)[None] / 255).astype(np.float32)}


def quantise(trained: Path, output: Path, examples: Sequence[NDArray[np.uint8]]) -> None:
    quantization.quantize_static(
        trained,
        output,
        _Crops(examples),
        quantization.QuantFormat.QOperator,
        per_channel=True,
        reduce_range=True,  # processors without VNNI overflow on weights of more than 7 bits
        activation_type=quantization.QuantType.QUInt8,
        calibrate_method=quantization.CalibrationMethod.Percentile,
    )
