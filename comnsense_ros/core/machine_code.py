"""`python -m comnsense_ros.core.machine_code [MODULE...]` compiles the loops that are missing.

Each installer runs it. It is the only module that imports numba.
"""

from __future__ import annotations

import fcntl
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from comnsense_ros.core.compiled import (
    Loop,
    extension_paths,
    find_extension,
    loops_of,
    modules_with_loops,
    processor,
)
from comnsense_ros.core.storage.files import write_atomically

# numba reads these as it loads. The C part of an extension is only its run-time support.
os.environ.update(NUMBA_CPU_NAME=processor(), NUMBA_CPU_FEATURES="", NUMBA_DISABLE_JIT="0")
os.environ.update(CFLAGS="-O1 -g0 -w", CXXFLAGS="-O1 -g0 -w")

import numba
from numba.extending import typeof_impl
from numba.pycc import CC


@cache
def _dispatcher(loop: Loop) -> Any:
    options = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.jit(nopython=True, **options)(loop.source)


typeof_impl.register(Loop)(lambda loop, _: numba.typeof(_dispatcher(loop)))


def _type_of(code: str) -> Any:
    name, _, count = code.lstrip("&").partition("[")[0].partition("*")
    item = numba.from_dtype(np.dtype(name))
    if "[" in code:
        return numba.types.Array(item, code.count(":"), "C", readonly="&" not in code)
    return numba.types.UniTuple(item, int(count)) if count else item


def _export(compiler: Any, loop: Loop) -> None:
    for number, signature in enumerate(loop.signatures):
        types = numba.types.Tuple([_type_of(code) for code in signature.split()])
        export = compiler.export(f"{loop.source.__name__}_{number}", (types,))
        export(lambda arguments: loop(*arguments))


def _writable(paths: list[Path]) -> Path:
    for path in paths:
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            if os.access(path.parent, os.W_OK):
                return path
    raise SystemExit(f"{paths[-1].parent}: cannot be written")


def _compile(module: str) -> bytes:
    with TemporaryDirectory() as scratch:
        compiler = CC(module.replace(".", "_"))
        compiler.output_dir, compiler.target_cpu = scratch, processor()
        for loop in loops_of(module):
            _export(compiler, loop)
        compiler.compile()
        return Path(scratch, compiler.output_file).read_bytes()


def build(module: str) -> None:
    """An installation that can be written gets a copy of its own, for all of its users."""
    path = _writable(extension_paths(module))
    with path.with_name("lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            found = find_extension(module)
            code = found.read_bytes() if found else _compile(module)
            for outdated in path.parent.glob(f"{module}-*-{path.name.split('-', 2)[2]}"):
                outdated.unlink()
            write_atomically(path, code)


if __name__ == "__main__":
    for name in sys.argv[1:] or modules_with_loops():
        build(name)
