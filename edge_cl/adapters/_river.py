"""River's verbs."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from river import base

from edge_cl.adapters._shared import Model, Parameters
from edge_cl.learner import Learner
from edge_cl.types import Sample


class _RiverEstimator(Parameters):
    @cached_property
    def _model(self) -> Model:
        return self._new_model()

    @property
    def learner(self) -> Learner:
        """The learner inside, for `status`, `undo`, `backup` and the rest."""
        return self._model.learner

    def learn_one(self, x: Sample, y: Any) -> None:
        """Learn one sample."""
        self._model.learn(self._sample(x), y)

    def _sample(self, x: Sample) -> Sample:
        if not isinstance(x, Mapping):
            return x
        # River promises no order of a dict's keys, and hands over even a vector as one. "x2" goes before "x10".
        ordered = {key: x[key] for key in sorted(x, key=lambda key: (len(str(key)), str(key)))}
        return list(ordered.values()) if self.learner.kind == "vector" else ordered


class RiverClassifier(_RiverEstimator, base.Classifier):
    """A River classifier. Labels may be of any hashable type, and new ones may come at any time."""

    _task = "classify"

    @property
    def _multiclass(self) -> bool:
        return True

    def predict_proba_one(self, x: Sample, **kwargs: Any) -> dict[Any, float]:
        """Each label's probability; empty before the first lesson. `predict_one` gives the likeliest."""
        return self._model.scores(self._sample(x))


class RiverRegressor(_RiverEstimator, base.Regressor):
    """A River regressor that needs no scaler."""

    _task = "regress"

    def predict_one(self, x: Sample) -> float:
        """The expected value; 0 before the first lesson."""
        return self._model.value(self._sample(x))
