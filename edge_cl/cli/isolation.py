"""Runs a function in a process of its own, whose crash can be reported and whose memory is its own."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import TypeVar

from edge_cl.errors import BackboneError

T = TypeVar("T")


def isolated(function: Callable[..., T], *arguments: object) -> T:
    """Give the function's result or raise its error. If its process dies, raise `BackboneError`."""
    with ProcessPoolExecutor(max_workers=1) as pool:
        try:
            return pool.submit(function, *arguments).result()
        except BrokenProcessPool:
            raise BackboneError(
                "It crashed: the runtime may need instructions that this processor lacks, or memory ran out. "
                "Try the other runtime or a smaller backbone, in a device profile of your own."
            ) from None
