"""The decorator for hot loops."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property, update_wrapper
from hashlib import sha256
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.cpu_time import starting_up

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(loop: Function) -> Function:
    """Compile on first use and keep the result on disk. Other threads run while it does."""
    return cast(Function, Loop(cast(FunctionType, loop)))


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Writable, read-only and strided arrays would each need a loop of their own."""
    flags = array.flags
    view = array.view() if flags.c_contiguous and flags.aligned else array.copy()
    view.setflags(write=False)
    return view


class Loop:
    """It stands in for numba's dispatcher, so that numba loads only when a loop is called."""

    def __init__(self, source: FunctionType) -> None:
        self.source = source
        update_wrapper(self, source)

    def __call__(self, *arguments: Any) -> Any:
        return self._for_python(*arguments)

    @property
    def _numba_type_(self) -> Any:
        """numba asks for this when another loop calls this one."""
        return self._for_loops._numba_type_

    @cached_property
    def _for_python(self) -> Any:
        return self._dispatcher(for_python=True)

    @cached_property
    def _for_loops(self) -> Any:
        return self._dispatcher(for_python=False)

    @starting_up()
    def _dispatcher(self, for_python: bool) -> Any:
        from comnsense_ros.core.machine_code import dispatcher_of

        return dispatcher_of(self.source, self.fingerprint, for_python)

    @cached_property
    def fingerprint(self) -> str:
        """It changes with the loop's code, and with each loop and constant that the loop uses."""
        return sha256(repr([*_ingredients(self, set())]).encode()).hexdigest()[:16]


def _ingredients(value: object, seen: set[Loop]) -> Iterator[object]:
    if isinstance(value, Loop):
        yield value.source.__qualname__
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
