"""Internal: the `edge-cl` command. A command parses, calls a learner and shows the result."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence

from edge_cl.errors import BackboneError, EdgeCLError, InputError, StateError, StorageError

EXIT_STATUS = {EdgeCLError: 1, StateError: 3, BackboneError: 4}
"""A mistake in the command line gives 2, and Ctrl-C 130."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command and exit. No failure that a user can cause ends in a traceback."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    _use_one_thread()
    atexit.register(gc.freeze)  # Collecting what the imports made, only to exit, is an eighth of a command's time.

    from edge_cl.cli.app import app
    from edge_cl.cli.output import show_error

    try:
        app(arguments, prog_name="edge-cl")
    except (EdgeCLError, OSError) as caught:
        error = caught if isinstance(caught, EdgeCLError) else _explain(caught)
        show_error(error, as_json="--json" in arguments)
        sys.exit(next(EXIT_STATUS[kind] for kind in type(error).__mro__ if kind in EXIT_STATUS))


def _explain(error: OSError) -> EdgeCLError:
    if error.filename is None:
        return StorageError(f"{error.strerror or error}.")
    return InputError(f"Cannot use {error.filename}: {error.strerror}.")


def _use_one_thread() -> None:
    """The heads' matrices are small, so more BLAS threads only spin."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if "numpy" in sys.modules:
        from threadpoolctl import threadpool_limits

        threadpool_limits(1, user_api="blas")
