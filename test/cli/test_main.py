import os
import subprocess
import sys
from pathlib import Path

from support.clouds import ROOM, write

from comnsense_ros.cli.main import build_parser, main
from comnsense_ros.cli.options import printable, settings_from


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "comnsense_ros.cli", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "contributors" in result.stdout
    assert "argparse" in imported
    assert not imported & {"numpy", "scipy", "shapely", "numba", "yaml", "rclpy", "matplotlib"}


def test_flags_win_over_the_file(tmp_path):
    file = tmp_path / "settings.yaml"
    file.write_text("grammar: {seed: 3}\ndevice: {max_range: 5}\nrecording: {world_frame: a}")
    flags = ["--set", "grammar.seed=4", "--world-frame", "b", "--start-pose", "x=1,2,3"]
    line = ["map", "bag", "-o", "out", "--settings", str(file), *flags]
    settings = settings_from(build_parser().parse_args(line))
    assert (settings.grammar.seed, settings.device.max_range) == (4, 5.0)
    assert (settings.recording.world_frame, settings.alignment.start_poses) == ("b", "x=1,2,3")


def test_a_known_error_is_one_line_and_writes_nothing(tmp_path, capsys):
    assert main(["map", "bag", "-o", str(tmp_path / "out"), "--set", "grammar.seed=many"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "--set: grammar.seed: expected a number" in line
    assert not (tmp_path / "out").exists()


def test_names_cannot_steer_the_terminal():
    assert printable("Büro\x1b[2J\n") == "Büro\\x1b[2J\\n"


def test_one_walk_is_mapped_without_the_libraries_that_are_slow_to_load(tmp_path):
    bag = Path(__file__).parents[2] / "rosbags" / "device_1"
    program = f"""
import sys
from comnsense_ros.cli.main import main
assert main(["map", {str(bag)!r}, "-o", {str(tmp_path)!r}]) == 0
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"scipy", "numba", "matplotlib", "tqdm"} & set(loaded)


def test_a_cloud_ends_well_when_its_loops_are_compiled_for_the_first_time(tmp_path):
    cloud = write(tmp_path / "a.ply", ROOM)
    program = f"""
from pathlib import Path
from comnsense_ros.cli.main import main
from comnsense_ros.recordings.clouds import formats, loading
main(["info", "missing"])  # it arranges the exit
loading.load(formats.open_cloud(Path("{cloud}")), 0, print)
"""
    command = [sys.executable, "-c", program]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert (result.returncode, "Open3D" in result.stdout + result.stderr) == (0, False)
