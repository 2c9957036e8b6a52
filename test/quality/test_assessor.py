import math
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support.range_frames import covered, thinned, unorganised, wall

from comnsense_ros.cli.quality.inputs import read_cloud
from comnsense_ros.core.errors import StorageError
from comnsense_ros.core.model.report import Verdict
from comnsense_ros.core.settings.quality import QualitySettings
from comnsense_ros.quality.assessor import Assessor
from comnsense_ros.quality.model import load_model
from comnsense_ros.quality.scenes import simulated_patches
from comnsense_ros.quality.training import train, train_on_simulation

assess = Assessor(QualitySettings()).assess


@pytest.mark.parametrize("width", [48, 80, 256, 640])
@pytest.mark.parametrize(
    ("distance", "verdict"), [(0.6, Verdict.GOOD), (2.5, Verdict.GOOD), (6.5, Verdict.SPARSE)]
)
def test_distance_decides_and_resolution_does_not(width, distance, verdict):
    assert np.mean(assess(wall(distance, width, width * 3 // 4)).verdicts == verdict) > 0.9


@pytest.mark.parametrize("axes", [np.eye(3), [(0, -1, 0), (0, 0, -1), (1, 0, 0)]])
def test_patches_are_missing_round_a_hole_and_nowhere_else(axes):
    axes = np.array(axes, dtype=np.float32)
    patches = assess(unorganised(covered(wall(), 0.4, 0.4, math.nan)) @ axes)
    outside = np.abs(patches.positions @ axes.T)[:, :2].max(axis=1) - 0.4
    assert np.mean(patches.verdicts[outside < 0.08] == Verdict.MISSING) > 0.7
    assert (patches.verdicts[outside > patches.radius] == Verdict.GOOD).all()


@pytest.mark.parametrize("form", [np.asarray, unorganised])
@pytest.mark.parametrize("side", [-1, 1])
def test_the_thinned_half_of_a_real_frame_is_sparse(shared_data, form, side):
    frame = read_cloud(shared_data / "kinect" / "capture0001.pcd").astype(np.float32)
    patches = assess(form(thinned(frame, side * frame[..., 0] > 0, 0.1)))
    sparse, in_half = patches.verdicts == Verdict.SPARSE, side * patches.positions[:, 0] > 0
    assert sparse[in_half].mean() >= 0.8
    assert sparse[~in_half].mean() <= 0.4


@pytest.mark.filterwarnings("error")
@given(
    st.sampled_from([(0, 3), (1, 3), (40, 3), (1, 40, 3), (8, 8, 3)]).flatmap(
        lambda shape: arrays(
            np.float32, shape, elements=st.floats(-3, 3, width=32) | st.floats(width=32)
        )
    )
)
def test_any_points_give_finite_patches_with_verdicts(points):
    patches = assess(points)
    assert patches.positions.shape == (len(patches.verdicts), 3)
    assert np.isfinite(patches.positions).all()
    assert set(patches.verdicts) <= {1, 2, 3}


def test_a_check_loads_nothing_early_and_no_training_library():
    script = """
import sys
from comnsense_ros.quality import assessor
assessor.Assessor(assessor.QualitySettings())
assert "comnsense_ros.quality.features.descriptors" not in sys.modules
import numpy as np
v, u = np.mgrid[-0.2:0.2:20j, -0.2:0.2:20j]
points = np.dstack([u, v, np.ones_like(u)]).astype(np.float32)
assessor.Assessor(assessor.QualitySettings()).assess(points)
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "comnsense_ros.quality.features.descriptors" in loaded
    assert not {"numba", "sklearn", "open3d", "matplotlib"} & set(loaded)


@pytest.fixture(scope="module")
def simulated():
    return simulated_patches(16, seed=5)


def test_the_built_in_model_and_a_retrained_one_label_new_scenes(simulated, tmp_path):
    features, truth = (array[simulated[1] > 0] for array in simulated)
    train_on_simulation(frames=16).save(tmp_path / "own.npz")
    own = Assessor(QualitySettings(model=str(tmp_path / "own.npz"))).model
    assert len(own.columns) == 45
    assert np.mean(own.classify(features) == truth) > 0.85
    assert np.mean(load_model().classify(features) == truth) > 0.9


def test_even_labels_do_not_force_faults_on_a_mostly_good_cloud(simulated):
    features, truth = simulated
    good, missing, sparse = (np.flatnonzero(truth == verdict) for verdict in (1, 2, 3))
    random = np.random.default_rng(0)
    known = np.concatenate([random.permutation(own)[:15] for own in (good, missing, sparse)])
    rows = np.concatenate([known, good, missing[:20], sparse[:20]])
    model = train(features[rows], np.where(np.arange(len(rows)) < 45, truth[rows], -1))
    assert np.mean(model.classify(features[good]) == Verdict.GOOD) > 0.8


def test_a_bad_model_file_is_refused_by_name(tmp_path):
    path, model = tmp_path / "model.npz", load_model()
    with pytest.raises(StorageError, match=r"model\.npz: the model cannot be read"):
        Assessor(QualitySettings(model=str(path)))
    for damage in (
        lambda: path.write_text("text"),
        lambda: replace(model, columns=model.columns + 200).save(path),
        lambda: replace(model, biases=model.biases[:2]).save(path),
        lambda: replace(model, scales=np.array([print] * 45)).save(path),
    ):
        damage()
        with pytest.raises(StorageError, match="is not a quality model"):
            load_model(path)
    np.savez(path, format_version=2)
    with pytest.raises(StorageError, match="format 2"):
        load_model(path)
