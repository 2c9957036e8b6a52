"""The CPU time of every command that reads or corrects a survey, as the survey grows.

It rewrites the table in docs/corrections.md. Each command runs as a user runs it, in a process of
its own. With `--against`, another checkout runs each one too, on the same reports.
"""

from __future__ import annotations

import argparse
import json
import os
import pickle
import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.request import Request, urlopen

import numpy as np
import psutil
import shapely

from benchmarks.crowd.campus import ROOMS_A_BLOCK, block_walk, campus
from benchmarks.crowd.walks import cached
from benchmarks.tables import DOCS, Table
from comnsense_ros.core import wire
from comnsense_ros.core.errors import CorrectionError
from comnsense_ros.core.geometry import Pose2, as_point
from comnsense_ros.core.geometry.raster import polygon_edges
from comnsense_ros.core.model.report import Face, Opening, OpeningKind, Report
from comnsense_ros.core.model.trace import ScanKey
from comnsense_ros.core.settings import Settings
from comnsense_ros.evaluation.layout import plan_from_grammar
from comnsense_ros.export.bodies import rings_of
from comnsense_ros.export.formats import FORMATS
from comnsense_ros.export.plan_json import read_plan
from comnsense_ros.server.aggregator import Aggregator

SURVEYS = {"20 rooms": 20, "200": 200, "1,000 on 4 storeys": 1000, "1,000 on 1 storey": 1000}
MOVES = 200
_PLAN = """
import pickle, sys
from pathlib import Path
from comnsense_ros.core.settings import Settings
from comnsense_ros.server.aggregator import Aggregator
from comnsense_ros.survey import edit_survey
with Aggregator(Path(sys.argv[1]), None, Settings()) as server:
    for data in pickle.load(sys.stdin.buffer):
        server.submit(data, paced=False)
edit_survey(sys.argv[1], "project", "Benchmark")
"""


def one_storey(rooms: int) -> list[bytes]:
    """Flawless reports of rooms of random widths along one hallway, each with a desk."""
    (level,) = plan_from_grammar(rooms=rooms, seed=1).levels
    ways = {id_: door for door in level.doors for id_ in door.connects}
    doorways = [shapely.LineString(door.ends).buffer(0.2, cap_style="flat") for door in level.doors]
    hallway, rng, reports = level.hallways[0].outline, np.random.default_rng(0), []
    floor = shapely.union_all([*doorways, *(space.outline for space in level.spaces)])
    for scan, room in enumerate(level.rooms):
        door, middle = ways[room.id], np.array(room.outline.centroid.coords[0])
        near = shapely.clip_by_rect(floor, *np.add(room.outline.bounds, [-5, -5, 5, 5]))
        view = room.outline.buffer(0.1) | hallway.buffer(0.1) & room.outline.envelope.buffer(3)
        seen = max(shapely.get_parts((near & view).simplify(1e-3)), key=lambda one: one.area)
        edges = polygon_edges([seen])
        edges = edges[shapely.dwithin(near.boundary, shapely.points(edges.mean(axis=1)), 1e-3)]
        desk = shapely.Point(middle + rng.uniform(0.6, 0.9, 2)).buffer(
            rng.uniform(0.3, 0.5), quad_segs=3
        )
        jambs = door.ends[:: 1 if door.normal @ (middle - door.middle) > 0 else -1] - middle
        report = Report(
            ScanKey("walk", scan), "walker", "map", "", 0, Pose2(*middle), 0.0, False,
            tuple(Face(*map(as_point, ends - middle), 0.1, 2.5, 2048, 0.01) for ends in edges),
            (Opening(*map(as_point, jambs), OpeningKind.WALKED),),
            tuple(ring - middle for ring in rings_of(seen.buffer(-0.04, quad_segs=1) - desk)),
            np.outer([1.3, 1, 0], door.middle - middle),
            obstacles=shapely.get_coordinates(desk.exterior.segmentize(0.1)) - middle,
        )  # fmt: skip
        reports.append(wire.encode_report(report))
    return reports


class Checkout:
    def __init__(self, root: Path, planned: Path, reports: list[bytes]) -> None:
        """It works on a copy of the survey `planned`, which it makes if need be."""
        self._root, self.folder = root, planned.with_name(f"{planned.name}.edited")
        self._environment = os.environ | {"PYTHONPATH": str(root)}
        if not (planned / "plan.json").exists():
            command, given = [sys.executable, "-c", _PLAN, str(planned)], pickle.dumps(reports)
            subprocess.run(command, input=given, cwd=root, env=self._environment, check=True)
        shutil.rmtree(self.folder, ignore_errors=True)
        shutil.copytree(planned, self.folder)
        level = read_plan(self.folder).levels[0]
        self._rooms = [room for room in level.rooms if room.status == "measured"]
        self.walls = [wall.id for wall in level.walls if wall.thickness and wall.length > 4]

    def _start(self, *words: str) -> subprocess.Popen[str]:
        return subprocess.Popen(
            [sys.executable, "-m", "comnsense_ros.cli", *words],
            cwd=self._root,
            env=self._environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )

    def seconds(self, line: str) -> str:
        """A command that fails, as one that an older release lacks does, has none."""
        room, (x, y) = self._rooms[3], self._rooms[3].outline.centroid.coords[0]
        names = {"DIR": self.folder, "OUT": self.folder / "export", "ROOM": room.id}
        names["PLAN"] = self.folder / "plan.json"
        names |= {"WALL": self.walls[0], "FROM": f"{x},{y - 1}", "TO": f"{x},{y + 1}"}
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        process = self._start(*(str(names.get(word, word)) for word in line.split()))
        process.communicate()
        used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        return "none" if process.returncode else f"{used:.2f}"

    def viewed(self) -> Iterator[tuple[str, str]]:
        """What its server spends on the page, and on an edit with the update that follows it."""
        with self._start("view", str(self.folder), "--no-browser") as process:
            try:
                assert process.stdout
                address, server = process.stdout.readline().strip(), psutil.Process(process.pid)
                urlopen(address).read()
                yield "`view`, to the first page", f"{sum(server.cpu_times()[:2]):.2f}"
                whole = json.load(urlopen(f"{address}survey"))
                stamp = whole.get("whole", whole)["session"]["stamp"]
                for action, *words in (
                    ("name", self._rooms[5].id, "Kitchen"),
                    ("move", self.walls[1], "0.05"),
                ):
                    before = sum(server.cpu_times()[:2])
                    body = json.dumps({"action": action, "arguments": words, "level": 0}).encode()
                    urlopen(Request(f"{address}edit", body, {"Content-Type": "application/json"}))
                    sent = urlopen(f"{address}survey?known={stamp}").read()
                    yield f"`{action}` in `view`", f"{sum(server.cpu_times()[:2]) - before:.2f}"
                    yield f"`{action}` in `view`, kB sent", f"{len(sent) / 1000:,.1f}"
                    whole = json.load(urlopen(f"{address}survey"))
                    stamp = whole.get("whole", whole)["session"]["stamp"]
            finally:
                process.terminate()


def after_moves(ours: Checkout) -> str:
    with Aggregator(ours.folder, None, Settings()) as server:
        done = 0
        while done < MOVES:
            with suppress(CorrectionError):
                sign = "-" if done // len(ours.walls) % 2 else ""
                server.edit("move", (ours.walls[done % len(ours.walls)], f"{sign}0.02"))
            done += 1
    ours.seconds("edit DIR name ROOM Before")
    return ours.seconds("edit DIR name ROOM After")


def cells(checkouts: list[Checkout], only: str) -> Iterator[tuple[str, list[str]]]:
    edits = ["name ROOM Lab", "move WALL 0.1", "undo", "split ROOM FROM TO", "project P", "list"]
    edits.append("locate 0,0 48,9 74.6,0 48,9.001")
    lines = {f"`edit {one.split()[0]}`": f"edit DIR {one}" for one in edits}
    lines |= {"`contributors`": "contributors DIR", "`score`": "score DIR PLAN"}
    lines |= {f"`export {name}`": f"export DIR -f {name} -o OUT" for name in FORMATS}
    checkouts[0].seconds(lines["`contributors`"])  # Python compiles its modules once
    for title, line in lines.items():
        if only in title:
            yield title, [one.seconds(line) for one in checkouts]
    if only in "`view`":
        for found in zip(*[list(one.viewed()) for one in checkouts], strict=True):
            yield found[0][0], [cell for _, cell in found]
    if only in (title := f"`edit name` after {MOVES} moves"):
        yield title, [after_moves(checkouts[0])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--against", type=Path, metavar="CHECKOUT", help="Its times go in brackets."
    )
    parser.add_argument("--cache", type=Path, metavar="DIR", help="Keep the surveys here.")
    parser.add_argument("--only", default="", metavar="WORD", help="Only rows that hold it.")
    arguments = parser.parse_args()
    roots = [DOCS.parent, *filter(None, [arguments.against and arguments.against.resolve()])]
    rows: dict[str, list[str]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        cache = (arguments.cache or Path(scratch)).resolve()
        walk = cached(cache, "block", block_walk)
        for number, (survey, rooms) in enumerate(SURVEYS.items()):
            crowd = campus(rooms // ROOMS_A_BLOCK, walk).values()
            is_one = survey.endswith("1 storey")
            reports = one_storey(rooms) if is_one else [data for own in crowd for data in own]
            checkouts = [Checkout(r, cache / f"{k}_{number}", reports) for k, r in enumerate(roots)]
            for title, (ours, *theirs) in cells(checkouts, arguments.only):
                rows.setdefault(title, []).append(f"{ours} ({theirs[0]})" if theirs else ours)
                print(survey, title, rows[title][-1], file=sys.stderr)
    table = Table(DOCS / "corrections.md", "edits", ("CPU seconds", *SURVEYS))
    table.update(*((title, *row) for title, row in rows.items()))


if __name__ == "__main__":
    main()
