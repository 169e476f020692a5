"""A watch's frames that wait for a label, in the learner's file."""

from typing import Any

from edge_cl.learner.turn import Turn
from edge_cl.store.samples import Frame


class Waiting:
    """They are stored only while the learner keeps samples."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn

    def all(self) -> list[Frame]:
        with self._turn as timeline:
            return timeline.samples.frames()

    def put(self, id: str, content: bytes, media_type: str, about: dict[str, Any]) -> None:
        with self._turn as timeline:
            if timeline.settings.keep_samples:
                with timeline.database.transaction():
                    timeline.samples.add_frame(Frame(id, content, media_type, about))

    def remove(self, id: str | None) -> None:
        with self._turn as timeline:
            if timeline.settings.keep_samples:
                with timeline.database.transaction():
                    timeline.samples.remove_frames(id)

    def clear(self) -> None:
        self.remove(None)
