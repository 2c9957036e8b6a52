"""Prints docs/settings.md from the declarations."""

from __future__ import annotations

import json
import sys
from itertools import groupby

from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.declare import Meaning, Value

_OPENING = """\
<!-- Written by: python -m comnsense_ros.core.settings.reference > docs/settings.md -->
# Settings

Change a setting in a YAML file (`--settings FILE`) or with `--set section.key=value`, which wins
over the file. Each `recording` setting is also a flag, such as `--world-frame`. In the graph they
are ROS parameters with the same full names. A run saves what it used as `settings.yaml`, in this
form:

```yaml
device:
  max_range: 8
grammar:
  enabled: false
```

An unknown key, a key given twice or a value out of range is an error that names its line.
"""


def _row(name: str, default: Value, meaning: Meaning) -> str:
    limits = "{:.10g} to {:.10g}".format(*meaning.limits) if meaning.limits else ""
    cells = (f"`{name}`", f"`{json.dumps(default)}`", meaning.unit, limits, meaning.text)
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def reference_page() -> str:
    settings = Settings()
    lines = [_OPENING]
    for section, entries in groupby(settings.entries(), lambda entry: entry[0].split(".")[0]):
        purpose = sys.modules[type(getattr(settings, section)).__module__].__doc__
        lines += [f"## {section}", "", str(purpose), ""]
        lines += ["| Setting | Default | Unit | Range | Meaning |", "| --- " * 5 + "|"]
        lines += [*(_row(*entry) for entry in entries), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    print(reference_page(), end="")
