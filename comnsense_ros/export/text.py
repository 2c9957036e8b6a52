"""Users' text, made fit for files that cannot hold every character."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping

from comnsense_ros.core.model.plan import Plan, Space

DOUBTFUL_AREA = 0.05  # of a space's area, as its tolerance
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Control characters and lone surrogates, which XML and DXF refuse, become spaces.

    Joiners and direction marks stay, as Persian, Hindi and emoji are spelled with them.
    """
    return _UNPRINTABLE.sub(" ", text)


def yaml_lines(mapping: Mapping[str, object], indent: str = "") -> Iterator[str]:
    """Each item of a list is one line of JSON, which is far quicker to write than PyYAML's.

    YAML 1.1 reads 1e-05 as text, so numbers must be rounded to 0 or lie over 0.0001.
    """

    def dump(value: object) -> str:
        return printable(json.dumps(value, ensure_ascii=False))

    for key, value in mapping.items():
        if value and isinstance(value, dict):
            yield f"{indent}{dump(key)}:\n"
            yield from yaml_lines(value, indent + "  ")
        elif value and isinstance(value, list):
            yield f"{indent}{dump(key)}:\n"
            yield from (f"{indent}  - {dump(item)}\n" for item in value)
        else:
            yield f"{indent}{dump(key)}: {dump(value)}\n"


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def is_approximate(space: Space) -> bool:
    tolerance = space.area_tolerance or 0.0
    return space.status == "inferred" or tolerance > DOUBTFUL_AREA * space.outline.area


def area_text(space: Space) -> str:
    """A doubtful area is marked, and loses its decimal."""
    area = space.outline.area
    return f"~{max(area, 1):.0f} m²" if is_approximate(space) else f"{area:.1f} m²"


def length_text(length: float, approximate: bool) -> str:
    return f"~{length:.1f}" if approximate else f"{length:.2f}"


def survey_dates_text(plan: Plan) -> str | None:
    return plan.surveyed and f"Surveyed {' to '.join(dict.fromkeys(plan.surveyed))}"
