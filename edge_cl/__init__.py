"""Teach a small device one sample at a time.

The names in `__all__` and the module `edge_cl.adapters` are the public interface. All else is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from edge_cl.errors import BackboneError, EdgeCLError, InputError, StateError

if TYPE_CHECKING:
    from edge_cl.client import Client
    from edge_cl.learner import Learner
    from edge_cl.results import Answer, Check, Frozen, Lesson, Merged, Ranked, Span, Status

__all__ = [
    "Answer",
    "BackboneError",
    "Check",
    "Client",
    "EdgeCLError",
    "Frozen",
    "InputError",
    "Learner",
    "Lesson",
    "Merged",
    "Ranked",
    "Span",
    "StateError",
    "Status",
]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the command can limit NumPy's threads before NumPy loads.
    if name not in __all__:
        raise AttributeError(f"module 'edge_cl' has no attribute {name!r}")
    module = {"Client": "client", "Learner": "learner"}.get(name, "results")
    return getattr(import_module(f"edge_cl.{module}"), name)


def __dir__() -> list[str]:
    return list(__all__)
