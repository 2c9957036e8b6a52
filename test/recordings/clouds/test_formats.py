import laspy
import numpy as np
import pyproj
import pytest
import trimesh
from support.box_room import HIGH, LOW
from support.clouds import (
    FAR,
    ROOM,
    findings_of,
    opened,
    placed,
    write,
    write_mesh,
    write_spherical_e57,
)

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.recordings.clouds import formats
from comnsense_ros.recordings.clouds.formats import open_cloud


def assert_is_the_room(path, shift=(0, 0, 0), **settings):
    findings = findings_of(path, **settings)
    walls = [face for face in placed(findings, "faces") if face.length > 3.5]
    middles = np.array(sorted((face.middle - shift[:2]).round(1).tolist() for face in walls))
    assert middles.tolist() == [[-2.5, 0], [0, -2], [0, 2], [2.5, 0]]
    for face in walls:
        across = (face.middle - shift[:2]) @ face.normal
        assert across == pytest.approx(-abs(HIGH[:2] @ face.normal), abs=0.004)
    assert findings[0].floor_z - shift[2] == pytest.approx(LOW[2], abs=0.003)


@pytest.mark.parametrize(
    ("name", "shift"),
    [
        *((name, FAR) for name in ("a.ply", "a.xyz", "a.las", "a.e57")),
        *((name, np.zeros(3)) for name in ("ascii.ply", "lzf.pcd", "a.laz", "a.pts")),
    ],
)
def test_each_format_gives_the_room(name, shift, tmp_path):
    assert_is_the_room(write(tmp_path / name, ROOM + shift), shift)
    assert opened(tmp_path / name).notes == []


@pytest.mark.parametrize("name", ["a.ply", "a.obj", "a.glb"])
def test_a_mesh_counts_by_its_surfaces(name, tmp_path):
    assert_is_the_room(write_mesh(tmp_path / name))


def test_an_e57_file_tells_its_stations(tmp_path):
    stations = open_cloud(write(tmp_path / "a.e57", ROOM)).stations
    assert stations == pytest.approx(np.array([h.mean(axis=0) for h in np.array_split(ROOM, 2)]))


def test_a_spherical_e57_scan_gives_its_valid_points_and_its_station(tmp_path):
    file = open_cloud(write_spherical_e57(tmp_path / "a.e57", ROOM, (1.5, -0.5, 1.4)))
    assert np.abs(np.concatenate(list(file.pieces(1.0))) - ROOM).max() < 1e-6
    assert file.stations.tolist() == [[1.5, -0.5, 1.4]]


@pytest.mark.parametrize(
    ("system", "units"),
    [("EPSG:2263", [1200 / 3937] * 3), ("EPSG:2263+5703", [1200 / 3937, 1200 / 3937, 1])],
)
def test_las_is_read_in_the_units_of_its_coordinate_system(system, units, tmp_path):
    las = laspy.create(point_format=6, file_version="1.4")
    las.header.add_crs(pyproj.CRS(system))
    las.header.scales = [0.001] * 3
    las.x, las.y, las.z = (ROOM / units).T
    las.write(tmp_path / "a.las")
    assert_is_the_room(tmp_path / "a.las")


def test_las_in_degrees_is_refused(tmp_path):
    las = laspy.read(write(tmp_path / "a.las", ROOM))
    las.header.add_crs(pyproj.CRS("EPSG:4326"))
    las.write(tmp_path / "a.las")
    with pytest.raises(RecordingError, match="longitudes"):
        opened(tmp_path / "a.las")


@pytest.mark.parametrize("name", ["a.ply", "a.las"])
def test_the_unit_is_judged_from_all_of_a_sorted_cloud(name, tmp_path, monkeypatch):
    for module in (formats.cloud_file, formats.las):
        monkeypatch.setattr(module, "PIECE", 3000)
    assert_is_the_room(write(tmp_path / name, ROOM[np.argsort(ROOM[:, 0])] * 1000))


def test_a_heading_tells_the_columns_and_their_unit(tmp_path):
    table = np.c_[np.arange(len(ROOM)), ROOM / 0.3048]
    np.savetxt(
        tmp_path / "a.csv", table, "%.4f", ",", header="id,X (ft),Y (ft),Z (ft)", comments=""
    )
    assert_is_the_room(tmp_path / "a.csv")
    np.savetxt(tmp_path / "a.csv", table, "%.4f", ",")
    with pytest.raises(RecordingError, match="first column counts the rows"):
        opened(tmp_path / "a.csv")


def test_a_cloud_too_small_for_a_building_names_the_scale(tmp_path):
    path = write(tmp_path / "a.ply", ROOM / 8)
    with pytest.raises(RecordingError, match=r"measures 0\.6\d x 0\.5 x 0\.3\d m.*--depth-scale"):
        opened(path)
    assert_is_the_room(path, depth_scale=8.0)


@pytest.mark.parametrize(
    "name",
    ["a.ply", "ascii.ply", "a.pcd", "ascii.pcd", "lzf.pcd", "a.las", "a.laz", "a.e57", "a.glb"],
)
def test_a_file_cut_short_is_refused_in_one_line(name, tmp_path, capfd):
    path = write_mesh(tmp_path / name) if name == "a.glb" else write(tmp_path / name, ROOM)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(RecordingError, match=r"cut short|damaged") as refusal:
        opened(path)
    assert "\n" not in str(refusal.value)
    assert capfd.readouterr() == ("", "")
    assert path.exists()


def test_a_text_mesh_that_lacks_faces_is_refused(tmp_path):
    data = trimesh.creation.box((5, 4, 3)).export(file_type="ply", encoding="ascii")
    (tmp_path / "a.ply").write_bytes(data[:-30])
    with pytest.raises(RecordingError, match="lacks some of its 12 faces"):
        opened(tmp_path / "a.ply")


def test_a_header_that_claims_too_many_points_is_refused(tmp_path):
    (tmp_path / "a").write_text("ply\nformat ascii 1.0\nelement vertex 9000000000\nend_header\n")
    with pytest.raises(RecordingError, match="the limit is 200,000,000"):
        opened(tmp_path / "a")


def test_a_mesh_too_large_to_strew_is_refused(tmp_path):
    with pytest.raises(RecordingError, match="square metres of surface"):
        opened(write_mesh(tmp_path / "a.obj"), depth_scale=100.0)


def test_a_las_header_that_claims_billions_of_records_is_refused(tmp_path):
    data = write(tmp_path / "a.las", ROOM).read_bytes()
    (tmp_path / "a.las").write_bytes(data[:100] + b"\xff" * 4 + data[104:])
    with pytest.raises(RecordingError, match="header does not fit"):
        opened(tmp_path / "a.las")


@pytest.mark.parametrize(
    ("heading", "order", "unit"),
    [
        ("Northing,Easting,Elevation", "yxz", 1),
        ("Point,N,E,Z", "-yxz", 1),
        ("Pt;North (feet);East (feet);Elev. (feet)", "-yxz", 0.3048),
        ("Height_mm Northing_mm Easting_mm", "zyx", 0.001),
        ("X (north),Y (east),H", "yxz", 1),
        ("N,E,X,Y,Z", "--xyz", 1),
    ],
)
def test_surveyors_headings_give_the_columns(heading, order, unit, tmp_path):
    columns = dict(zip("xyz-", [*ROOM.T, np.arange(len(ROOM))], strict=True))
    table = np.column_stack([columns[name] for name in order]) / unit
    parting = next(sign for sign in ",; " if sign in heading)
    np.savetxt(tmp_path / "a.csv", table, "%.5f", parting, header=heading, comments="")
    file = open_cloud(tmp_path / "a.csv")
    assert np.concatenate([*file.pieces(1.0)]) * (file.unit or 1) == pytest.approx(ROOM, abs=1e-4)


@pytest.mark.parametrize(
    ("heading", "cause"),
    [("Northing,Easting,Datum", "does not head all of x y z"), ("Lat,Lon,Alt", "latitudes")],
)
def test_headings_that_give_no_coordinates_are_refused(heading, cause, tmp_path):
    np.savetxt(tmp_path / "a.csv", ROOM, "%.4f", ",", header=heading, comments="")
    with pytest.raises(RecordingError, match=cause):
        opened(tmp_path / "a.csv")


def write_projected(path, points, system):
    """Points in metres east and north of a place in Norway. It gives their coordinates."""
    local = "+proj=aeqd +lon_0=10 +lat_0=60 +datum=WGS84"
    projected = np.transpose(
        pyproj.Transformer.from_crs(local, system, always_xy=True).transform(*points.T)
    )
    las = laspy.create(point_format=6, file_version="1.4")
    las.header.add_crs(pyproj.CRS(system))
    las.header.offsets, las.header.scales = projected[0].round(), [0.001] * 3
    las.x, las.y, las.z = projected.T
    las.write(path)
    return projected


@pytest.mark.parametrize("system", ["EPSG:3857", "EPSG:6933"], ids=["mercator", "equal area"])
def test_a_projections_scale_is_undone_for_the_cloud_and_its_trajectory(system, tmp_path):
    projected = write_projected(tmp_path / "a.las", ROOM, system)
    np.savetxt(tmp_path / "path.txt", projected[[0, -1]])
    cloud = opened(tmp_path / "a.las", trajectory=str(tmp_path / "path.txt")).cloud
    assert np.ptp(cloud.surfels.centres, axis=0) == pytest.approx(HIGH - LOW, abs=0.01)
    assert np.ptp(cloud.stations, axis=0) == pytest.approx(HIGH - LOW, abs=0.01)


def test_a_survey_grid_keeps_its_coordinates(tmp_path):
    write_projected(tmp_path / "a.las", ROOM, "EPSG:32632")
    assert open_cloud(tmp_path / "a.las").stretch is None


def test_withheld_points_are_left_out(tmp_path):
    las = laspy.read(write(tmp_path / "a.las", np.r_[ROOM, ROOM / 2]))
    las.withheld = np.arange(len(las)) >= len(ROOM)
    las.write(tmp_path / "a.las")
    points = np.concatenate([*open_cloud(tmp_path / "a.las").pieces(1.0)])
    assert points == pytest.approx(ROOM, abs=0.001)


def test_a_pcd_file_may_have_a_64_bit_field(tmp_path):
    records = np.zeros(len(ROOM), [("point", "<f4", 3), ("time", "<u8")])
    records["point"] = ROOM
    header = (
        f"VERSION 0.7\nFIELDS x y z timestamp\nSIZE 4 4 4 8\nTYPE F F F U\nCOUNT 1 1 1 1\n"
        f"WIDTH {len(ROOM)}\nHEIGHT 1\nPOINTS {len(ROOM)}\nDATA binary\n"
    )
    (tmp_path / "a.pcd").write_bytes(header.encode() + records.tobytes())
    points = np.concatenate([*open_cloud(tmp_path / "a.pcd").pieces(1.0)])
    assert points == pytest.approx(ROOM, abs=1e-5)
