"""Learn a grammar from plans, or show one."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from comnsense_ros.cli.options import printable, say
from comnsense_ros.core.errors import SettingsError

if TYPE_CHECKING:
    from comnsense_ros.core.model.grammar import Building

CHARACTERS_A_METRE = 2.5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    text = "Write a building file from the measured rooms of plans."
    learn = actions.add_parser("learn", help=text, description=text)
    learn.add_argument(
        "plans", nargs="+", type=Path, metavar="PLAN", help="A plan.json, or its folder."
    )
    learn.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="Without it, the file is printed."
    )
    learn.add_argument(
        "--lines",
        action="store_true",
        help="Add the plan's reference lines, for another survey in the same frame.",
    )
    text = "Print a grammar, with its rules drawn to scale."
    show = actions.add_parser("show", help=text, description=text)
    show.add_argument(
        "source",
        nargs="?",
        type=Path,
        metavar="FILE",
        help="A building file, a plan.json or its folder. Without it, the generic office.",
    )
    show.add_argument(
        "-o", "--output", type=Path, metavar="PICTURE", help="Draw it as .svg, .png or .pdf too."
    )


def execute(arguments: argparse.Namespace) -> None:
    if arguments.action == "learn":
        _learn(arguments.plans, arguments.output, arguments.lines)
    else:
        _show(arguments.source, arguments.output)


def _building_of(paths: list[Path]) -> Building:
    from comnsense_ros.export.plan_json import read_plan
    from comnsense_ros.server.completion.stage import learn_building

    building = learn_building([read_plan(path) for path in paths])
    if building is None:
        raise SettingsError(
            f"{', '.join(map(str, paths))}: no measured room lies along a hallway, so there is "
            "nothing to learn from; give a plan with a hallway and its rooms"
        )
    return building


def _learn(plans: list[Path], output: Path | None, with_lines: bool) -> None:
    from dataclasses import replace

    from comnsense_ros.core.storage.files import write_atomically
    from comnsense_ros.grammar.building_file import dump_building

    if with_lines and len(plans) > 1:
        raise SettingsError("--lines: each plan has a frame of its own; give one plan")
    if output and (output.suffix.lower() == ".json" or output.is_dir()):
        raise SettingsError(f"-o {output}: a building file is YAML; name one, such as office.yaml")
    building = _building_of(plans)
    text = dump_building(building if with_lines else replace(building, reference_lines=()))
    if output is None:
        print(text, end="")
    else:
        write_atomically(output, text)
        say(f"{output}: {len(building.grammar.rules)} rules; pass it to map or run as --building")


def _show(source: Path | None, picture: Path | None) -> None:
    from comnsense_ros.core.model.grammar import Building
    from comnsense_ros.export.grammar_picture import write_grammar_picture
    from comnsense_ros.export.plan_json import read_plan
    from comnsense_ros.grammar.building_file import load_building

    if source and (source.is_dir() or source.suffix.lower() == ".json"):
        plan = read_plan(source)
        lines = tuple(line for level in plan.levels for line in level.reference_lines)
        building = Building(plan.grammar, lines) if plan.grammar else _building_of([source])
    else:
        building = load_building(source)
    if picture:
        write_grammar_picture(building.grammar, picture)
    for line in _describe(building):
        print(printable(line))


def _describe(building: Building) -> Iterator[str]:
    from comnsense_ros.export.grammar_picture import followers_text

    grammar = building.grammar
    total = sum(rule.prior for rule in grammar.rules)
    table = [("rule", "prior", "widths in m", "most often followed by")]
    for rule in sorted(grammar.rules, key=lambda rule: -rule.prior):
        rooms = (f"{w:.2f}".center(round(w * CHARACTERS_A_METRE) - 1, "_") for w in rule.widths)
        drawn = f"|{'|'.join(rooms)}|"
        table.append(
            (rule.name, f"{rule.prior / total:5.1%}", drawn, followers_text(grammar, rule))
        )
    sizes = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        yield "  ".join(map(str.ljust, row, sizes)).rstrip()
    for line in building.reference_lines:
        start, end = (f"({x:.2f}, {y:.2f})" for x, y in (line.start, line.end))
        yield f"line on level {line.level} from {start} to {end}, rooms {line.depth:.2f} m deep"
