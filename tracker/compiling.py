"""Numba, with its cache wherever it can have one."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit


def cached[Function: Callable[..., Any]](**options: Any) -> Callable[[Function], Function]:
    """`njit(cache=True, nogil=True)`, except that it also loads where no folder can be written."""

    def decorate(function: Function) -> Function:
        compiled = njit(nogil=True, **options)(function)
        with suppress(RuntimeError):
            compiled.enable_caching()
        return compiled

    return decorate
