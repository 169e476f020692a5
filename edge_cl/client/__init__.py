"""Internal: a learner that a server holds. Its public name is `edge_cl.Client`."""

from edge_cl.client.client import Client

__all__ = ["Client"]
