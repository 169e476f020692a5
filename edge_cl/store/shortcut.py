"""A recent state in memory, so that undoing the last few changes need not go all the way from a checkpoint."""

from edge_cl.state import State, pack, reading

EVERY = 50  # It is renewed after this many changes.
MARGIN = 20  # One that is taken on the way back lies this far before the goal, as more steps back may follow.


class Shortcut:
    """The state after all changes up to `number`. A state of more than `largest` bytes gets none."""

    def __init__(self) -> None:
        self.largest = 0
        self.drop()

    def drop(self) -> None:
        self.number, self.age = 0, EVERY
        self.packed: bytes | memoryview = b""

    def take(self, state: State, number: int, age: int = 0) -> None:
        self.packed = b""
        self.number, self.age, self.packed = number, age, pack(state) if reading.size(state) <= self.largest else b""
