"""How each thing looks. Inferred things are dashed as well as orange, for printing in grey."""

from comnsense_ros.export.drawing.sheet import INK, Style

INFERRED_INK = "#a84e00"
QUERY_INK = "#a0207f"

ROOM = Style("#eaf2fb", "#9fb3c8", 0.13)
HALLWAY = Style("#f3f1e9", "#b8b3a0", 0.13)
INFERRED_SPACE = Style("#fff1df", INFERRED_INK, 0.3, dashed=True)
WALL = Style(INK, INK, 0.1)
ONE_FACED_WALL = Style("#a3abb5", "#a3abb5", 0.05)
FACE = Style(stroke=INK, width=0.4)
INFERRED_WALL = Style("#f8d3a8", INFERRED_INK, 0.18, dashed=True)
DOORWAY = Style(HALLWAY.fill)
DOOR = Style(stroke=INK, width=0.18)
INFERRED_DOOR = Style(stroke=INFERRED_INK, width=0.25, dashed=True)
WINDOW = Style("#ffffff", "#1f6fb2", 0.2)
INFERRED_WINDOW = Style("#ffffff", INFERRED_INK, 0.2, dashed=True)
COLUMN = Style("#5c6670", INK, 0.25)
STAIRS = Style("#e4dff0", "#5b4b8a", 0.2)
OBSTACLE = Style("#dccdbd")
QUERY = Style(QUERY_INK, "#ffffff", 0.3)
