"""What runs in Flower's own environment, where this package is `on_flower` and the rest of edge-cl cannot be imported.

It knows nothing of learners: it moves files, and calls the `edge-cl` command. `edge_cl.fleet.programs` starts it.
"""
