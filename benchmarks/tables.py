"""Tables in the docs that a benchmark rewrites, row by row."""

from __future__ import annotations

import platform
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from comnsense_ros.core.storage.files import write_atomically

DOCS = Path(__file__).parents[1] / "docs"
Row = Sequence[str]


@dataclass(frozen=True)
class Table:
    """What stands between `<!-- name -->` and `<!-- end -->` on a page."""

    page: Path
    name: str
    header: Row
    keys: int = 1
    """How many of the first cells tell a row from the others."""

    def rows(self) -> list[Row]:
        lines = self._parts()[1].strip().splitlines()
        rows = [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]
        return list(rows[2:]) if rows and rows[0] == list(self.header) else []

    def update(self, *rows: Row) -> None:
        """Replace the rows with these keys, or add them. The others stay."""
        merged = {tuple(row[: self.keys]): row for row in (*self.rows(), *rows)}
        lines = [_line(row) for row in (self.header, ["---"] * len(self.header), *merged.values())]
        before, _, after = self._parts()
        write_atomically(self.page, "\n".join([before, *lines, after]))
        print(*map(_line, (self.header, *rows)), "", sep="\n", flush=True)

    def _parts(self) -> tuple[str, ...]:
        pattern = rf"(.*<!-- {self.name} -->)(.*?)(<!-- end -->.*)"
        if not (found := re.fullmatch(pattern, self.page.read_text("utf-8"), re.DOTALL)):
            raise LookupError(f"{self.page} has no place for the table {self.name}")
        return found.groups()


def _line(row: Row) -> str:
    return f"| {' | '.join(row)} |"


def figure(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"


def processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else []
    return names[0] if names else platform.machine()
