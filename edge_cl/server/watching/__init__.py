"""The watches inside the server. No route sets or tells a source: that is configured on the device alone."""

from edge_cl.server.watching.running import Watching

__all__ = ["Watching"]
