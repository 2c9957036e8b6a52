"""A grammar as a picture: each rule to scale, its prior, and what follows it."""

from __future__ import annotations

import math
from collections import Counter
from pathlib import Path

from comnsense_ros.core.errors import SettingsError
from comnsense_ros.core.model.grammar import Grammar, Rule
from comnsense_ros.core.storage.files import write_atomically
from comnsense_ros.export.drawing import styles
from comnsense_ros.export.drawing.sheet import FAINT_INK, INK, Sheet, Style, Text, box, text_width
from comnsense_ros.export.drawing.svg import sheets_to_svg
from comnsense_ros.export.text import counted, shortened

ROW = 13.0
SIZE = 3.2
NAMES, ROOMS, PRIORS, FOLLOWERS, WIDTH = 8.0, 48.0, 156.0, 200.0, 290.0
"""Where the columns start, in millimetres."""
ROOM = Style(styles.ROOM.fill, INK, 0.5)
BAR = Style("#3b78b8")
MOST_FOLLOWERS = 3


def write_grammar_picture(grammar: Grammar, path: Path) -> None:
    """As SVG, PNG or PDF, by the path's ending."""
    ending = path.suffix.lower()
    if ending == ".svg":
        write_atomically(path, grammar_to_svg(grammar))
    elif ending in (".png", ".pdf"):
        from comnsense_ros.export.drawing.printing import sheet_to_png, sheets_to_pdf

        sheet = grammar_sheet(grammar)
        write_atomically(path, sheet_to_png(sheet) if ending == ".png" else sheets_to_pdf([sheet]))
    else:
        raise SettingsError(f"{path}: not a picture's name; end it with .svg, .png or .pdf")


def grammar_to_svg(grammar: Grammar) -> str:
    return sheets_to_svg([grammar_sheet(grammar)])


def grammar_sheet(grammar: Grammar) -> Sheet:
    rules = sorted(grammar.rules, key=lambda rule: -rule.prior)
    sheet = Sheet(f"Grammar: {counted(len(rules), 'rule')}", WIDTH, 32 + ROW * len(rules))
    sheet.write(Text(sheet.title, (NAMES, sheet.height - 10), 6, bold=True))
    headings = ("Rule", "Rooms along the hallway, in metres", "Prior", "Most often followed by")
    for x, heading in zip((NAMES, ROOMS, PRIORS, FOLLOWERS), headings, strict=True):
        sheet.write(Text(heading, (x, sheet.height - 21), SIZE, colour=FAINT_INK))

    mm_per_metre = min(12, (PRIORS - ROOMS - 8) / max((rule.width for rule in rules), default=1))
    total = math.fsum(rule.prior for rule in rules) or 1.0
    likeliest = max((rule.prior for rule in rules), default=0) or 1.0
    for row, rule in enumerate(rules):
        y = sheet.height - 32 - ROW * row
        sheet.write(Text(shortened(rule.name, 20), (NAMES, y), SIZE, bold=True))
        _draw_rooms(sheet, rule, y, mm_per_metre)
        bar = 26 * rule.prior / likeliest
        sheet.fill([box(PRIORS, y - 1.5, bar, 3)], BAR)
        sheet.write(Text(f"{rule.prior / total:.0%}", (PRIORS + bar + 2, y), SIZE))
        sheet.write(Text(shortened(followers_text(grammar, rule), 52), (FOLLOWERS, y), SIZE))
    return sheet


def followers_text(grammar: Grammar, rule: Rule) -> str:
    row = grammar.transitions.get(rule.name, {})
    stated = math.fsum(row.values())
    if not stated:
        return "any, by its prior"
    # What a row leaves over is shared out by the priors.
    spare = max(0, 1 - stated) / (math.fsum(other.prior for other in grammar.rules) or 1)
    shares = {
        other.name: row.get(other.name, 0) / max(1, stated) + spare * other.prior
        for other in grammar.rules
    }
    likeliest = Counter(shares).most_common(MOST_FOLLOWERS)
    return ", ".join(f"{shortened(name, 20)} {share:.0%}" for name, share in likeliest if share)


def _draw_rooms(sheet: Sheet, rule: Rule, y: float, mm_per_metre: float) -> None:
    x = ROOMS
    for width in rule.widths:
        drawn, text = width * mm_per_metre, f"{width:.2f}"
        sheet.fill([box(x, y - 4.5, drawn, 9)], ROOM)
        angle = 0 if drawn > text_width(text, SIZE) + 1 else math.pi / 2
        sheet.write(Text(text, (x + drawn / 2, y), min(SIZE, 0.8 * drawn), "middle", angle))
        x += drawn
