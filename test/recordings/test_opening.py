import gc
import shutil
import sqlite3
import tempfile
import zipfile
from contextlib import closing

import numpy as np
import pytest
from PIL import Image
from support import box_room
from support.box_room import FRAMES, read, worst_miss
from support.clouds import ROOM, opened, write, write_mesh
from support.forms import FORMS

from comnsense_ros.cli.main import main
from comnsense_ros.core.errors import RecordingError
from comnsense_ros.survey import map_recordings


def write_map(folder, name="map", pixels=None):
    pixels = np.pad(np.full((80, 100), 254), 2) if pixels is None else pixels
    Image.fromarray(np.uint8(pixels)).save(folder / f"{name}.pgm")
    (folder / f"{name}.yaml").write_text(f"image: {name}.pgm\nresolution: 0.05\norigin: [0, 0, 0]")
    return folder / f"{name}.yaml"


def zipped(folder, with_folder=True):
    """As a Mac does it, with each file's attributes in a folder of their own."""
    root, base = (folder.parent, folder.name) if with_folder else (folder, None)
    path = folder.with_name("sent.zip")
    shutil.make_archive(path.with_suffix(""), "zip", root, base)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("__MACOSX/._map.yaml", "image: x")
    return path


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "office").mkdir()
    return tmp_path / "office"


@pytest.mark.parametrize("make", [write_map, lambda folder: write_mesh(folder / "a.obj")])
def test_a_folder_or_zip_that_holds_one_input_is_that_input(make, folder):
    itself = opened(make(folder))
    (folder / "notes.txt").write_text("The second floor")
    (folder / "params.yaml").write_text("resolution: 1")
    for path, name in (folder, "office"), (zipped(folder), "sent"):
        assert (opened(path).id, opened(path).name) == (itself.id, name)
    assert opened(folder).marks == itself.marks
    assert opened(zipped(folder)).marks == opened(zipped(folder, with_folder=False)).marks != []


def test_a_maps_folder_may_also_hold_its_survey(folder):
    before = opened(write_map(folder)).id
    map_recordings(folder, folder)
    assert opened(folder).id == before


def test_several_inputs_in_a_folder_are_named(folder):
    write_map(folder, "a"), write_map(folder, "b")
    with pytest.raises(RecordingError, match=r"several inputs \(a.yaml, b.yaml\)"):
        opened(folder)


@pytest.mark.parametrize(("form", "with_folder"), [("clean", False), ("stray_scanner", True)])
def test_a_zipped_walk_is_read_and_leaves_nothing(form, with_folder, folder, monkeypatch):
    (scratch := folder.with_name("scratch")).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    FORMS[form](box_room.walk(), folder)
    frames, _ = read(zipped(folder, with_folder))
    assert len(frames) == FRAMES and worst_miss(frames) < 0.01
    gc.collect()
    assert not any(scratch.iterdir())


def test_a_zip_that_is_cut_or_unpacks_to_too_much_is_refused(folder):
    write_map(folder)
    path = zipped(folder)
    data = path.read_bytes()
    path.write_bytes(data[:-40])
    with pytest.raises(RecordingError, match="damaged ZIP"):
        opened(path)
    size_at = data.rindex(b"PK\x01\x02") + 24
    path.write_bytes(data[:size_at] + (3 * 10**9).to_bytes(4, "little") + data[size_at + 4 :])
    with pytest.raises(RecordingError, match=r"holds 3\.0 GB"):
        opened(path)


@pytest.mark.parametrize("is_zipped", [False, True])
@pytest.mark.parametrize(
    ("files", "advice"),
    [
        (["room.usdz"], "USD model; export the scan as GLB"),
        (["walk.r3d"], "Record3D"),
        (["metadata", "rgbd/0.depth"], "Record3D"),
        (["keyframes/cameras/1.json", "keyframes/depth/1.png"], "Polycam.*GLB"),
        (["frame_00000.json", "export.obj", "textured_output.obj"], "3D Scanner App.*OBJ"),
        (["scan.ptx"], "PTX.*E57"),
    ],
)
def test_a_format_that_is_not_read_is_named_with_what_to_export(files, advice, is_zipped, folder):
    for name in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"PK\x03\x04")
    plain = folder / files[0] if len(files) == 1 else folder
    with pytest.raises(RecordingError, match=advice):
        opened(zipped(folder) if is_zipped else plain)


def test_an_rtab_map_database_is_named(tmp_path):
    with closing(sqlite3.connect(tmp_path / "rtabmap.db")) as database:
        for table in "Node", "Link", "Admin":
            database.execute(f"CREATE TABLE {table} (id)")
    with pytest.raises(RecordingError, match=r"RTAB-Map.*PLY"):
        opened(tmp_path / "rtabmap.db")


def test_an_input_with_no_walls_gets_advice_for_its_kind_from_map_and_info(folder, capsys):
    speck = np.pad([[0]], 40, constant_values=254)
    floor_and_ceiling = ROOM[(ROOM[:, 2] == 0) | (ROOM[:, 2] == ROOM[:, 2].max())]
    inputs = {
        "check its resolution": write_map(folder, pixels=speck),
        "check its unit": write(folder / "a.xyz", floor_and_ceiling),
    }
    for advice, path in inputs.items():
        with pytest.raises(RecordingError, match=f"no walls were found.*{advice}"):
            map_recordings(path)
        main(["info", str(path)])
        report = capsys.readouterr().out
        assert advice in report and "It cannot be mapped" in report
