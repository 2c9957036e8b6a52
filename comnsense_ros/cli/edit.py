"""Correct a survey's plan, list its corrections, or take one back.

A correction is stored in the survey, and applied to every later plan.
"""

from __future__ import annotations

import argparse
from pathlib import Path

from comnsense_ros.cli.options import printable, say
from comnsense_ros.core.errors import CorrectionError

_ACTIONS = """actions (points are metres in the plan's frame):
  name ID TEXT            name a space, or a place for robots
  kind ID KIND            make a space a room or hallway, and a line a wall, door or opening
  merge ID ID             join two spaces under the first one's id
  split ID X,Y X,Y        part a space along an open boundary
  confirm ID              vouch for something that was inferred
  wall X,Y X,Y...         draw walls from point to point
  door X,Y X,Y            add a door; likewise opening and window
  room X,Y X,Y...         close off a room, by two opposite corners or by all of them;
                          likewise add a column, stairs, a lift or a keepout zone
  move ID METRES          move a wall to its left, or a door along its wall
  corner X,Y X,Y          move the corner at the first point to the second
  thickness ID METRES     set a wall's thickness
  swing ID hinge|side     hinge a door at its other end, or open it the other way
  automatic ID yes|no     say whether robots can call a door to open
  charger X,Y [DEGREES]   mark where robots charge; likewise parking
  remove ID               remove a wall, a door or anything else
  dismiss X,Y             dismiss the thing to check at this point
  locate X,Y LAT,LON X,Y LAT,LON
                          put the plan on the Earth by two of its points
  project TEXT            name the project, for title blocks
  date DEVICE YYYY-MM-DD  say when a recording was made
  place DEVICE [X,Y,HEADING[,Z]]
                          say where a recording's origin lies; by default where it fits best
  list                    show the corrections
  undo [NUMBER]           take one back; by default the last
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.formatter_class, parser.epilog = argparse.RawDescriptionHelpFormatter, _ACTIONS
    parser.add_argument(
        "--level", type=int, default=0, help="The storey of the points, or of a recording."
    )
    parser.add_argument("folder", type=Path, metavar="DIR", help="The folder of a survey.")
    # As a remainder, -1.5,2 is a point and not an option.
    parser.add_argument("words", nargs=argparse.REMAINDER, metavar="ACTION ...")


def execute(arguments: argparse.Namespace) -> None:
    from comnsense_ros.survey.editing import edit_survey, read_survey
    from comnsense_ros.survey.results import correction_lines

    words, level = _without_level(arguments.words, arguments.level)
    if not words or words[0] in ("-h", "--help"):
        print(_ACTIONS, end="")
    elif words[0] == "list":
        for line in correction_lines(read_survey(arguments.folder, say)):
            print(printable(line))
    else:
        notes: list[str] = []
        done = edit_survey(arguments.folder, *words, level=level, tell=notes.append)
        for line in done, *notes:
            say(line)


def _without_level(words: list[str], level: int) -> tuple[list[str], int]:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--level", type=int, default=level)
    try:
        options, rest = parser.parse_known_args(words)
    except argparse.ArgumentError as error:
        raise CorrectionError(f"{error}; the lowest storey is 0") from error
    return [word for word in rest if word != "--"], options.level
