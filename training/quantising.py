"""The trained network in 8-bit integers, which run three times as fast."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from onnxruntime import quantization

from comnsense_ros.server.layout.prior import FEATURES, Label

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


def _widened(model: onnx.ModelProto) -> onnx.ModelProto:
    """The fast kernels take inputs in fours and give outputs in sixteens, so zeros fill those."""
    graph = model.graph
    stem, head = graph.node[0], graph.node[-1]
    for tensor in graph.initializer:
        values = numpy_helper.to_array(tensor)
        padding = np.zeros((values.ndim, 2), int)
        if tensor.name == stem.input[1]:
            padding[1, 1] = -FEATURES % 4
        elif tensor.name in head.input[1:]:
            padding[0, 1] = -len(Label) % 16
        tensor.CopyFrom(numpy_helper.from_array(np.pad(values, padding), tensor.name))
    constants = {
        "pads": [0] * 5 + [-FEATURES % 4, 0, 0],
        "from": [0],
        "to": [len(Label)],
        "axis": [1],
    }
    graph.initializer.extend(numpy_helper.from_array(np.array(v), k) for k, v in constants.items())
    stem.input[0], head.output[0] = "wide_features", "wide_scores"
    graph.node.insert(0, helper.make_node("Pad", ["features", "pads"], ["wide_features"]))
    graph.node.append(helper.make_node("Slice", ["wide_scores", "from", "to", "axis"], ["scores"]))
    return model


def quantise(trained: Path, output: Path, examples: Sequence[NDArray[np.uint8]]) -> None:
    quantization.quantize_static(
        _widened(onnx.load(trained)),
        output,
        _Crops(examples),
        quantization.QuantFormat.QOperator,
        per_channel=True,
        reduce_range=True,  # processors without VNNI overflow on weights of more than 7 bits
        activation_type=quantization.QuantType.QUInt8,
        calibrate_method=quantization.CalibrationMethod.Percentile,
    )
