"""Tells whoever teaches texts that the backbone reads them badly."""

import logging
import threading
from collections import deque
from collections.abc import Iterable, Sequence

from edge_cl import limits
from edge_cl.backbones.base import Backbone
from edge_cl.types import Sample

_logger = logging.getLogger("edge_cl.advice")  # A child, which a shell that prints the advice can silence.
_RECENT = 8
_CHARACTERS = 200


class Adviser:
    """One short text says little, so it is also judged with the few before it. Nothing of this is stored."""

    def __init__(self, backbone: Backbone) -> None:
        self._backbone, self._lock = backbone, threading.Lock()
        self._recent: deque[str] = deque(maxlen=_RECENT)
        self._answers: deque[str] = deque(maxlen=limits.ANSWERS)
        self._advice: str | None = None

    def on_samples(self, samples: Sequence[Sample], answer_ids: Iterable[str] = ()) -> str | None:
        """The advice, which is logged once. If the samples are questions, feedback on their answers gets it too."""
        if self._backbone.kind != "text" or not (texts := [text for text in samples if isinstance(text, str)]):
            return None
        with self._lock:
            self._recent.extend(text[:_CHARACTERS] for text in texts)
            judge = self._backbone.advice
            # The others count only if this one is doubtful, which shows when it is repeated.
            if not (advice := judge(texts) or (judge([self._recent[-1]] * _RECENT) and judge(self._recent))):
                return None
            if not self._advice:
                _logger.warning("%s", advice)
            self._advice = advice
            self._answers.extend(answer_ids)
            return advice

    def on_feedback(self, answer_id: str) -> str | None:
        with self._lock:
            return self._advice if answer_id in self._answers else None
