"""How each thing looks. Inferred things are hatched or dashed as well as orange, for grey print."""

from comnsense_ros.export.drawing.sheet import FAINT_INK, INK, Style

INFERRED_INK = "#a84e00"
QUERY_INK = "#a0207f"

ROOM = Style("#f1f6fc", "#9fb3c8", 0.1)
HALLWAY = Style("#f6f4ee", "#b8b3a0", 0.1)
INFERRED_SPACE = Style("#fff6ea", INFERRED_INK, 0.18, dashed=True)
WALL = Style(INK, INK, 0.25)
ONE_FACED_WALL = Style("#6d7680", INK, 0.25)
INFERRED_WALL = Style("#fbdcb8", INK, 0.25)
HATCH = Style(stroke=INFERRED_INK, width=0.15)
LOW_WALL = Style("#ffffff", INK, 0.18)
DOORWAY = Style(HALLWAY.fill, HALLWAY.fill, 0.25)
OPENING = Style(stroke=FAINT_INK, width=0.18, dashed=True)
DOOR = Style(stroke=INK, width=0.18)
INFERRED_DOOR = Style(stroke=INFERRED_INK, width=0.2, dashed=True)
WINDOW = Style("#ffffff", "#1f6fb2", 0.2)
INFERRED_WINDOW = Style("#ffffff", INFERRED_INK, 0.2, dashed=True)
COLUMN = Style("#3d4650", INK, 0.25)
STAIRS = Style("#ffffff", INK, 0.13)
OBSTACLE = Style("#e6ddd2")
QUERY = Style(QUERY_INK, "#ffffff", 0.3)
