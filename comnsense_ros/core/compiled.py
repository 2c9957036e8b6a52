"""Decorators for hot loops, which numba compiles ahead of time into one extension a module.

Running a loop does not import numba. Its `cache=True` would cost each process 0.3 s, miss a change
in a callee's file, and ignore what was compiled into a read-only installation.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from functools import cache, cached_property, partial, update_wrapper
from hashlib import sha256
from importlib import import_module
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numpy as np

from comnsense_ros.core.cpu_time import starting_up
from comnsense_ros.core.errors import ComnsenseError

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(signature: str) -> Callable[[Function], Function]:
    """Declare a loop that Python calls. It holds the GIL while it runs.

    The signature gives each argument's NumPy type code: `f8` is a number, `i8*4` a tuple, `f4[:,:]`
    an array that is read, and `&f4[:,:]` one that is written. An array that is only read is
    converted as needed. The first may have a choice of types, as in `u2|f4[:,:]`.
    """
    first, bracket, rest = signature.partition("[")
    signatures = tuple(code + bracket + rest for code in first.split("|"))
    return cast(Callable[[Function], Function], partial(Loop, signatures=signatures))


def subroutine(source: Function) -> Function:
    """Declare a function that loops call. A call from Python runs it uncompiled."""
    return cast(Function, Loop(cast(FunctionType, source), ()))


class Loop:
    def __init__(self, source: FunctionType, signatures: tuple[str, ...]) -> None:
        self.source, self.signatures = source, signatures
        update_wrapper(self, source)

    def __call__(self, *arguments: Any) -> Any:
        """The extension trusts its arguments, so each array is checked here."""
        if not self.signatures:
            return self.source(*arguments)
        for variant in self._variants:
            function, arrays = variant
            if len(self.signatures) == 1 or arguments[0].dtype == arrays[0][1]:
                break
        for at, dtype, dimensions, is_written in arrays:
            array = arguments[at]
            if array.dtype is dtype and array.ndim == dimensions and array.flags.carray:
                continue
            fits = array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned
            if array.ndim != dimensions or (is_written and not (fits and array.flags.writeable)):
                raise TypeError(f"argument {at} of {self.source} must fit {self.signatures}")
            if not fits:
                converted = array.astype(dtype, order="C", casting="same_kind")
                arguments = (*arguments[:at], converted, *arguments[at + 1 :])
        return function(arguments)

    @cached_property
    def _variants(self) -> list[tuple[Any, list[tuple[int, np.dtype[Any], int, bool]]]]:
        extension = load_extension(self.source.__module__)
        return [
            (
                getattr(extension, f"{self.source.__name__}_{number}"),
                [
                    (at, np.dtype(code.lstrip("&").split("[")[0]), code.count(":"), "&" in code)
                    for at, code in enumerate(signature.split())
                    if "[" in code
                ],
            )
            for number, signature in enumerate(self.signatures)
        ]


def modules_with_loops(package: str = "") -> list[str]:
    """Those of a sub-package such as `device`, or else all."""
    root = Path(__file__).parents[1]
    files = (one for one in (root / package).rglob("*.py") if b"\n@compiled(" in one.read_bytes())
    return sorted(".".join(one.relative_to(root.parent).with_suffix("").parts) for one in files)


def loops_of(module: str) -> list[Loop]:
    loops = (one for one in vars(import_module(module)).values() if isinstance(one, Loop))
    return [one for one in loops if one.signatures and one.source.__module__ == module]


@cache
def processor() -> str:
    """LLVM's name for the target: x86 with AVX2, or else the architecture's baseline."""
    simd = cast(dict[str, Any], np.show_config(mode="dicts")).get("SIMD Extensions", {})
    features = {*simd.get("baseline", ()), *simd.get("found", ())}
    return "x86-64-v3" if "X86_V3" in features or {"AVX2", "FMA3"} <= features else "generic"


def extension_paths(module: str) -> list[Path]:
    """Where a module's extension may be: in the installation, or in the user's cache.

    The name holds a digest of its loops, and of each function and constant that they use.
    """
    ingredients = _ingredients(tuple(loops_of(module)), set())
    digest = sha256(repr([*ingredients]).encode()).hexdigest()[:16]
    target = f"{processor()}-numpy{np.__version__.partition('.')[0]}{EXTENSION_SUFFIXES[0]}"
    name = f"{module}-{digest}-{target}"
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "comnsense", name)]
    own = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "comnsense").expanduser()
    return [Path(__file__).parents[1] / "_machine_code" / name, own / name]


def find_extension(module: str) -> Path | None:
    return next(filter(os.path.exists, extension_paths(module)), None)


@cache
@starting_up()
def load_extension(module: str) -> ModuleType:
    """One that is missing is compiled first, in a child process."""
    if not (path := find_extension(module)):
        import subprocess

        command = [sys.executable, "-m", "comnsense_ros.core.machine_code", module]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        subprocess.run(command, env=environment, capture_output=True, check=False)
        if not (path := find_extension(module)):
            raise ComnsenseError(
                f"{module}: its loops did not compile, which needs a C++ compiler and Python's "
                f"headers; `{' '.join(command)}` shows the cause"
            )
    spec = spec_from_file_location(module.replace(".", "_"), path)
    assert spec
    return module_from_spec(spec)


def _ingredients(value: object, seen: set[Loop]) -> Iterator[object]:
    if isinstance(value, Loop):
        yield value.source.__qualname__, value.signatures
        if value not in seen:
            seen.add(value)
            source, names = value.source, _names_in(value.source.__code__)
            cells = tuple(cell.cell_contents for cell in source.__closure__ or ())
            used = tuple(_looked_up(source.__globals__, names, set()))
            yield from _ingredients((source.__code__, source.__defaults__, cells, used), seen)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names, value.co_varnames
        yield from _ingredients(value.co_consts, seen)
    elif isinstance(value, tuple):
        yield len(value), getattr(value, "_fields", None)
        for item in value:
            yield from _ingredients(item, seen)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.tobytes()
    elif isinstance(value, type):  # numba knows named tuples and enumerations
        yield value, [getattr(value, name, 0) for name in ("_fields", "_field_defaults")]
        yield getattr(value, "__members__", None)
    else:
        yield getattr(value, "__name__", value)  # a function's repr holds its address


def _names_in(code: CodeType) -> list[str]:
    inner = (one for one in code.co_consts if isinstance(one, CodeType))
    return [*code.co_names, *(name for one in inner for name in _names_in(one))]


def _looked_up(space: dict[str, Any], names: list[str], seen: set[str]) -> Iterator[object]:
    """A name may be a global, or an attribute of a module of the loop's own package."""
    seen.add(space["__name__"])
    package = space["__name__"].partition(".")[0]
    for value in (space[name] for name in names if name in space):
        yield value
        is_ours = isinstance(value, ModuleType) and value.__name__.partition(".")[0] == package
        if is_ours and value.__name__ not in seen:
            yield from _looked_up(vars(value), names, seen)
