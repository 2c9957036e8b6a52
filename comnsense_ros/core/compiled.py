"""The decorator for hot loops."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Loop = TypeVar("Loop", bound=Callable[..., Any])


def compiled(loop: Loop) -> Loop:
    """Compile on first use and keep the result on disk. Other threads run while it does."""
    return cast(Loop, numba.njit(cache=True, nogil=True, error_model="numpy")(loop))
