import argparse
import importlib
import tempfile
from pathlib import Path

from benchmarks import graph
from benchmarks.tables import processor

PARTS = ("link", "thin", "outage", "overhead", "crowd", "live", "cold", "starved", "hour")

parser = argparse.ArgumentParser(description=graph.__doc__)
parser.add_argument("part", nargs="?", choices=PARTS)
chosen = parser.parse_args().part
print(processor())
for part in [chosen] if chosen else PARTS:
    module = importlib.import_module(f"{graph.__name__}.{part}")
    print(f"\n{module.__doc__}", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        for name, value in module.measure(Path(scratch)):
            print(f"  {name}: {value}", flush=True)
