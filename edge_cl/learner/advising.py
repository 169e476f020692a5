"""Tells whoever teaches texts that the backbone reads them badly."""

import logging
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from edge_cl import limits
from edge_cl.backbones.base import Backbone
from edge_cl.types import Sample

_logger = logging.getLogger("edge_cl.advice")  # A child, which a shell that prints the advice can silence.
_RECENT = 8
_CHARACTERS = 200
_BATCH = 64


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


class TextAdvice:
    """The advice on an import, whose texts are judged a batch at a time."""

    def __init__(self, adviser: Adviser) -> None:
        self._adviser = adviser
        self._texts: list[str] = []
        self._advice: str | None = None

    def noting(self, items: Iterable[object]) -> Iterator[object]:
        """Pass the items of an import on."""
        for item in items:
            if not self._advice and isinstance(item, tuple | list) and item and isinstance(item[0], str):
                self._texts.append(item[0][:_CHARACTERS])
                if len(self._texts) == _BATCH:
                    self.advice()
            yield item

    def advice(self) -> str | None:
        texts, self._texts = self._texts, []
        self._advice = self._advice or self._adviser.on_samples(texts)
        return self._advice
