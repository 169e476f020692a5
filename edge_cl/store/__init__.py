"""Internal: a learner's SQLite file. docs/storage.md describes it."""

from edge_cl.store.files import delete

__all__ = ["delete"]
