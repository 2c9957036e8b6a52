import laspy
import numpy as np
import pytest
from support.box_room import HIGH, LOW, Y_UP, read, rigid, world_points

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.recordings.clouds.files import open3d
from comnsense_ros.recordings.tables import read_table

FAR = np.array([650_000.0, 5_400_000.0, 300.0])


def box(low, high, spacing=0.12):
    axes = [np.linspace(a, b, round((b - a) / spacing) + 1) for a, b in zip(low, high, strict=True)]
    grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 3)
    return grid[((grid == low) | (grid == high)).any(axis=1)]


ROOM = box(LOW, HIGH)


def write(path, points):
    if path.suffix in (".las", ".laz"):
        las = laspy.create()
        las.header.offsets, las.header.scales = points[0].round(), [0.001] * 3
        las.x, las.y, las.z = points.T
        las.write(path)
    elif path.suffix in (".ply", ".pcd"):
        o3d = open3d()
        cloud = o3d.geometry.PointCloud(o3d.utility.Vector3dVector(points))
        o3d.io.write_point_cloud(str(path), cloud, "auto", "ascii" in path.name, "lzf" in path.name)
    else:
        np.savetxt(path, points, "%.4f")
    return path


def usual_miss(frames, shift=0):
    """Of all but the points at the room's edges, where surfaces are rounded."""
    points = world_points(frames) - shift
    return np.percentile(np.abs(np.minimum(points - LOW, HIGH - points).min(axis=1)), 80)


@pytest.mark.parametrize(
    ("name", "shift"),
    [
        ("a.ply", FAR),
        ("ascii.ply", 0),
        ("lzf.pcd", 0),
        ("a.xyz", FAR),
        ("a.las", FAR),
        ("a.laz", 0),
    ],
)
def test_each_format_is_seen_from_inside(name, shift, tmp_path):
    frames, notes = read(write(tmp_path / name, ROOM + shift))
    eyes = np.array([frame.pose[:3, 3] for frame in frames]) - shift
    assert len(frames) > 8
    assert ((eyes > LOW + 0.2) & (eyes < HIGH - 0.2)).all()
    assert all(frame.reading.virtual for frame in frames)
    assert usual_miss(frames, shift) < 0.002
    assert notes == ""


@pytest.mark.parametrize(
    ("change", "note"),
    [
        (lambda points: points * 1000, "millimetres"),
        (lambda points: points * 100, "centimetres"),
        (lambda points: points @ rigid(x=3)[:3, :3].T, "tilted by 3.0"),
        (lambda points: points @ Y_UP[:3, :3].T, "has y up"),
        (lambda points: np.r_[points, [[1e6, 0, 0], [np.nan, 0, 0]]], ""),
    ],
)
def test_units_axes_and_strays_are_mended(change, note, tmp_path):
    desk = box([-1, -0.5, 0], [0.8, 0.4, 0.75], 0.06)
    frames, notes = read(write(tmp_path / "a.xyz", change(np.r_[ROOM, desk])))
    assert usual_miss(frames) < 0.01
    assert note in notes


def test_the_next_room_and_the_next_storey_are_hidden(tmp_path):
    shifts = np.array([[0, 0, 0], [5.3, 0, 0], [0, 0, 3]])
    frames, _ = read(write(tmp_path / "a.ply", np.concatenate([ROOM + s for s in shifts])))
    rooms = [
        np.linalg.norm(frame.pose[:3, 3] - shifts - (0, 0, 1.3), axis=1).argmin()
        for frame in frames
    ]
    assert set(rooms) == {0, 1, 2}
    assert max(usual_miss([f], shifts[room]) for f, room in zip(frames, rooms, strict=True)) < 0.01


def test_a_trajectory_gives_the_viewpoints(tmp_path):
    path = tmp_path / "poses.txt"
    path.write_text("".join(f"{n} {n - 1.5} 0.5 0 0 0 0 1\n" for n in range(4)))
    frames, _ = read(write(tmp_path / "a.ply", ROOM), trajectory=str(path))
    assert [tuple(frame.pose[:2, 3]) for frame in frames] == [(n - 1.5, 0.5) for n in range(4)]
    assert not frames[0].reading.virtual
    assert usual_miss(frames) < 0.002
    with pytest.raises(RecordingError, match="trajectory lies outside"):
        read(write(tmp_path / "a.ply", ROOM + 50), trajectory=str(path))


@pytest.mark.parametrize(
    "name", ["a.ply", "ascii.ply", "a.pcd", "ascii.pcd", "lzf.pcd", "a.las", "a.laz"]
)
def test_a_cloud_cut_short_is_refused_in_one_line(name, tmp_path, capfd):
    path = write(tmp_path / name, ROOM)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(RecordingError, match=r"cut short|damaged"):
        read(path)
    assert capfd.readouterr() == ("", "")


def test_a_header_that_claims_too_many_points_is_refused(tmp_path):
    (tmp_path / "a").write_text("ply\nformat ascii 1.0\nelement vertex 9000000000\nend_header\n")
    with pytest.raises(RecordingError, match="the limit is 200,000,000"):
        read(tmp_path / "a")


def test_a_las_header_that_claims_billions_of_records_is_refused(tmp_path):
    data = write(tmp_path / "a.las", ROOM).read_bytes()
    (tmp_path / "a.las").write_bytes(data[:100] + b"\xff" * 4 + data[104:])
    with pytest.raises(RecordingError, match="header does not fit"):
        read(tmp_path / "a.las")


@pytest.mark.parametrize(
    "text",
    [
        "1.5 2 3\n4 5 6.25",
        "id,Z,Y,X\na,3,2,1.5\nb,6.25,5,4",
        "\ufeffX,Y,Z,I\r\n1.5,2,3,9\r\n\r\n4,5,6.25,9\r\n",
        "My scan\n2\n1,5;2;3\n4;5;6,25\n",
        "1,5\t2\t3\n4\t5\t6,25\n7 8",
        '# comment\n"1.5", "2", "3"\n4, 5, 6.25 # note\n',
    ],
)
def test_tables_as_people_save_them(text, tmp_path):
    (tmp_path / "a").write_bytes(text.encode())
    assert read_table(tmp_path / "a", "xyz").tolist() == [[1.5, 2, 3], [4, 5, 6.25]]


def test_a_bad_line_is_named(tmp_path):
    (tmp_path / "a.xyz").write_text("1 2 3\n4 five 6\n7 8 9\n")
    with pytest.raises(RecordingError, match=r"line 2 of a\.xyz is not x y z"):
        read(tmp_path / "a.xyz")
