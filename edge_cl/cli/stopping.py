"""Makes `kill` and a closed terminal end a command as Ctrl-C does, so that it closes its learner."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def orderly_stop() -> Iterator[None]:
    """Exit with the shell's status for the signal. One that was ignored, as under `nohup`, stays so."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    is_main = threading.current_thread() is threading.main_thread()
    caught = [number for number in numbers if is_main and signal.getsignal(number) == signal.SIG_DFL]

    def stop(number: int, _: object) -> None:
        for other in caught:  # a second one must not cut the closing short
            signal.signal(other, signal.SIG_IGN)
        sys.exit(128 + number)

    for number in caught:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in caught:
            signal.signal(number, signal.SIG_DFL)
