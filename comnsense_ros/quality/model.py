"""A trained classifier as plain arrays, which NumPy alone evaluates."""

from __future__ import annotations

import io
import zipfile
import zlib
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from comnsense_ros.core.errors import StorageError
from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.core.model.report import Verdict
from comnsense_ros.core.storage.files import write_atomically

FORMAT_VERSION = 1
BUILT_IN = Path(__file__).with_name("model.npz")
FEATURES = 232
LARGEST_FILE = 64 << 20
"""This counts bytes after unpacking."""
LABELS = {"good": Verdict.GOOD, "missing": Verdict.MISSING, "sparse": Verdict.SPARSE}


def rbf_kernel(a: Floats, b: Floats, gamma: float) -> Floats:
    middle = b.mean(axis=0) if len(b) else 0.0  # Single precision needs small values.
    a, b = (a - middle).astype(np.float32), (b - middle).astype(np.float32)
    kernel = a @ (np.float32(2 * gamma) * b.T)
    kernel -= np.float32(gamma) * (a * a).sum(axis=1)[:, None]
    kernel -= np.float32(gamma) * (b * b).sum(axis=1)
    return np.asarray(np.exp(kernel, out=kernel))


@dataclass(frozen=True, eq=False)
class Model:
    columns: Ints
    """These are the indices of the k selected values."""
    scales: Floats
    """Each value is multiplied by its scale. The kernel is then exp(-squared distance)."""
    support: Floats
    """The (s, k) support vectors are scaled already."""
    weights: Floats
    """They are (classes, s)."""
    biases: Floats
    verdicts: Ints

    def classify(self, features: Floats) -> Ints:
        kernel = rbf_kernel(features[:, self.columns] * self.scales, self.support, 1.0)
        return np.asarray(self.verdicts[(kernel @ self.weights.T + self.biases).argmax(axis=1)])

    def save(self, path: Path) -> None:
        packed = io.BytesIO()
        np.savez_compressed(packed, format_version=FORMAT_VERSION, **vars(self))
        write_atomically(path, packed.getvalue())


def load_model(path: Path = BUILT_IN) -> Model:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > LARGEST_FILE:
                raise StorageError(f"{path}: is too large for a quality model (over 64 MB)")
        with np.load(path, allow_pickle=False) as arrays:
            if (version := int(arrays["format_version"])) != FORMAT_VERSION:
                raise StorageError(f"{path}: is a model of format {version}; upgrade comnsense")
            model = Model(*(arrays[field.name] for field in fields(Model)))
        if not _is_sound(model):
            raise ValueError
    except OSError as error:
        raise StorageError(f"{path}: the model cannot be read ({error.strerror})") from error
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, TypeError, MemoryError) as error:
        raise StorageError(
            f"{path}: is not a quality model; make one with `comnsense quality --train`"
        ) from error
    return model


def _is_sound(model: Model) -> bool:
    (vectors, values), classes = model.support.shape, len(model.verdicts)
    return (
        model.columns.shape == model.scales.shape == (values,)
        and model.weights.shape == (classes, vectors)
        and model.biases.shape == model.verdicts.shape == (classes,)
        and classes >= 2
        and model.columns.dtype.kind in "iu"
        and bool(np.isin(model.columns, np.arange(FEATURES)).all())
        and bool(np.isin(model.verdicts, list(LABELS.values())).all())
        and all(np.isfinite(array).all() for array in vars(model).values())
    )
