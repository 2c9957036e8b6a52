"""numba's dispatchers, with a cache that is keyed by all that goes into a loop.

numba's public cache would not do. It misses a change in another file, ignores what was compiled
into a read-only installation, and loads the whole compiler first, which costs each process 0.2 s.
This uses numba's internals, so setup.py bounds its version.
"""

from __future__ import annotations

import os
import pickle
import sys
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from comnsense_ros.core.cpu_time import starting_up
from comnsense_ros.core.errors import StorageError
from comnsense_ros.core.storage.files import write_atomically

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def dispatcher_of(source: FunctionType, fingerprint: str, for_python: bool) -> Any:
    """A loop that only other loops call compiles faster, as it needs no way in from Python."""
    options = _OPTIONS | {"no_cpython_wrapper": not for_python}
    dispatcher = numba.jit(nopython=True, **options)(source)
    if dispatcher is not source:  # as it is under NUMBA_DISABLE_JIT
        dispatcher._cache = _Cache(source, fingerprint, options)
        dispatcher._compile_for_args = starting_up()(dispatcher._compile_for_args)
        # Looking for numba's extensions is slow, and a miss of the cache does it anyway.
        dispatcher._compilation_chain_init_hook = lambda: None
    return dispatcher


def _folders() -> list[Path]:
    """The user's own serves where the installation is read-only."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "comnsense")]
    own = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "comnsense").expanduser()
    return [Path(__file__).parents[1] / "_machine_code", own]


class _Cache:
    """Each signature has a file of its own, so processes that compile at once cannot clash."""

    cache_path = None

    def __init__(self, source: FunctionType, fingerprint: str, options: object) -> None:
        self._name = f"{source.__module__.removeprefix('comnsense_ros.')}.{source.__name__}"
        self._fingerprint, self._options = fingerprint, options

    def _stem(self, signature: object, codegen: Any) -> str:
        tools = numba.__version__, sys.implementation.cache_tag, numba.config.BOUNDSCHECK
        build = repr((signature, self._options, codegen.magic_tuple(), tools))
        return f"{self._name}.{sha256(build.encode()).hexdigest()[:12]}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        stem = self._stem(tuple(signature), context.codegen())
        for folder in _folders():
            with suppress(OSError):
                stored = (folder / f"{stem}.{self._fingerprint}").read_bytes()
                rtsys.initialize(context)
                return CompileResult._rebuild(context, *pickle.loads(stored))
        context.refresh()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # it holds addresses of this process
            return
        stem = self._stem(tuple(signature), result.codegen)
        # The last part serves callees in object mode. Unpickling it would import the compiler.
        stored = dumps((*result._reduce()[:-1], ()))
        for folder in _folders():
            with suppress(OSError, StorageError):
                for outdated in folder.glob(f"{stem}.*"):
                    outdated.unlink(missing_ok=True)
                write_atomically(folder / f"{stem}.{self._fingerprint}", stored)
                return
