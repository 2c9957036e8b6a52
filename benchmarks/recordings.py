"""Every form of a recording against the clean one, and the cost of length and of bad headers.

python -m benchmarks.recordings [forms] [length] [limits]
"""

from __future__ import annotations

import math
import resource
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import shapely
from shapely.affinity import translate

from benchmarks.tables import DOCS, Table
from comnsense_ros.core.model.frames import DepthImage, Event
from comnsense_ros.core.model.plan import Plan
from comnsense_ros.evaluation.layout import plan_from_grammar
from comnsense_ros.evaluation.sensors import DepthCamera
from comnsense_ros.evaluation.simulation import simulate
from comnsense_ros.recordings.bags.writing import write_bag
from comnsense_ros.survey import map_recordings

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support.bags import rows_of, write_mcap
from support.forms import FORMS, IMAGE, SHIFTS

TABLE = Table(DOCS / "recordings.md", "checks", ("Check", "Result"))
KINECT_VIEW = 2 * math.atan(320 / 525)
MEMORY_CAP = 2 * 2**30


def walk() -> list[Event]:
    camera = DepthCamera(field_of_view=KINECT_VIEW)
    return list(simulate(plan_from_grammar(rooms=6), sensor=camera).devices[0].events())


def rooms_of(plan: Plan, shift: tuple[float, ...] = (0, 0)) -> list[shapely.Polygon]:
    rooms = [room for level in plan.levels for room in level.rooms if room.status == "measured"]
    return [translate(room.outline, -shift[0], -shift[1]) for room in rooms]


def forms(events: list[Event], scratch: Path) -> None:
    clean, worst = [], {}
    for name, form in FORMS.items():
        plan = map_recordings(form(events, _new(scratch / name)), parallel=False).plan
        rooms = rooms_of(plan, SHIFTS.get(name, (0, 0)))
        clean = clean or rooms
        overlaps = [max((a & b).area / (a | b).area for b in rooms) for a in clean]
        worst[name] = min(overlaps) if len(rooms) == len(clean) else 0.0
        print(f"{name:45} {len(rooms)} rooms, worst IoU {min(overlaps):.3f}", flush=True)
    same = sum(overlap > 0 for overlap in worst.values()) - 1
    result = f"{same} give the clean plan's {len(clean)} rooms; worst IoU {min(worst.values()):.3f}"
    TABLE.update(("Forms of one walk", f"Of {len(worst) - 1}, {result}"))


def _new(folder: Path) -> Path:
    folder.mkdir()
    return folder


_DEVICE = """
import sys
from pathlib import Path
from comnsense_ros.core.settings import Settings
from comnsense_ros.device.stage import Device
from comnsense_ros.recordings import open_recording
import time
device = Device("a", "a", Settings())
started = time.process_time()
for event in open_recording(Path(sys.argv[1]), Settings().recording).events():
    for scan in device.feed(event):
        device.extract(scan)
peak = next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1]
print(time.process_time() - started, int(peak) / 1024)
"""


def length(events: list[Event], scratch: Path) -> None:
    lap, costs = events[-1].stamp - events[0].stamp + 1, []
    for laps in (3, 30):
        laid = (replace(e, stamp=e.stamp + n * lap) for n in range(laps) for e in events)
        write_bag(bag := scratch / f"laps_{laps}", laid)
        printed = subprocess.check_output([sys.executable, "-c", _DEVICE, str(bag)])
        seconds, megabytes = map(float, printed.split())
        costs.append(f"{laps * lap / 60:.0f} min: {seconds:.1f} s of CPU, {megabytes:.0f} MB")
    TABLE.update(("Reading and extracting, ten times as long", "; ".join(costs)))


def limits(events: list[Event], scratch: Path) -> None:
    few = events[: [isinstance(e, DepthImage) for e in events].index(True) + 50]
    huge = [
        (time, topic, replace(m, width=100_000, height=100_000) if topic == IMAGE else m)
        for time, topic, m in rows_of(few)
    ]
    cases = {
        "Images that claim 100,000 x 100,000 pixels": write_mcap(scratch / "huge.mcap", huge),
        "One pose a million metres away": FORMS["one_pose_a_million_metres_away"](events, scratch),
    }
    for number, (name, bag) in enumerate(cases.items()):
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        done = subprocess.run(
            [sys.executable, "-m", "comnsense_ros.cli", "map", bag, "-o", scratch / str(number)],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP)),
            capture_output=True,
            text=True,
        )
        seconds = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before
        lines = len(done.stderr.splitlines())
        outcome = f"Refused in {lines} line" if done.returncode else "Dropped; the rest is mapped"
        TABLE.update((f"{name}, under a 2 GB cap", f"{outcome}, in {seconds:.1f} s of CPU"))


def main() -> None:
    checks = {check.__name__: check for check in (forms, length, limits)}
    events = walk()
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or checks:
            checks[name](events, Path(scratch))


if __name__ == "__main__":
    main()
