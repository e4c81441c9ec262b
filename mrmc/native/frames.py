"""Room for Python's call frames, which makes importing numba and compiling about a tenth quicker."""

from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


def with_room_for_calls(function: Function) -> Function:
    """CPython keeps frames in blocks of 16 kB, and maps a new block for each call made at the edge of one.

    A frame that claims half a megabyte gets a block of a whole one, and so leaves room for all the calls below it.
    """
    function.__code__ = function.__code__.replace(co_stacksize=1 << 16)
    return function
