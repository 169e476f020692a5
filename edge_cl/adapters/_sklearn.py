"""scikit-learn's verbs. It needs scikit-learn 1.6 or later."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, column_or_1d, validate_data

from edge_cl.adapters._shared import Model, Parameters
from edge_cl.errors import InputError
from edge_cl.learner import Learner
from edge_cl.types import Matrix, Sample, Vector

_FITTED = ("_model", "classes_", "n_features_in_", "feature_names_in_")


class _SklearnEstimator(Parameters, BaseEstimator):  # type: ignore[misc]
    _model: Model

    @property
    def learner_(self) -> Learner:
        """The learner inside, for `status`, `undo`, `backup` and the rest."""
        check_is_fitted(self)
        return self._model.learner

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Start afresh, and learn the samples once each, in order."""
        for name in _FITTED:
            self.__dict__.pop(name, None)
        return self.partial_fit(X, y)

    def partial_fit(self, X: Any, y: ArrayLike) -> Self:
        """Learn the samples once each, in order, on top of what is known."""
        self._learn(self._samples(X), _targets(y))
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = self.backbone == "table"
        return tags

    def _samples(self, X: Any) -> list[Sample]:
        if self.backbone in ("table", "embedding") and not (isinstance(X, list) and X and isinstance(X[0], Mapping)):
            first = not self.__sklearn_is_fitted__()
            return list(validate_data(self, X, reset=first, dtype=None, ensure_all_finite="allow-nan"))
        # Iterating over either would give letters or column names, which a text learner would gladly learn.
        if isinstance(X, str | bytes) or hasattr(X, "columns"):
            raise InputError(f"X is a {type(X).__name__}, but must be a list or one column, with one sample an item.")
        return list(X)

    def _learn(self, samples: list[Sample], targets: NDArray[Any]) -> None:
        check_consistent_length(samples, targets)
        if not self.__sklearn_is_fitted__():
            self._model = self._new_model()
        for index, (sample, target) in enumerate(zip(samples, targets.tolist(), strict=True)):
            try:
                self._model.learn(sample, target)
            except InputError as error:
                raise InputError(f"The sample at index {index}: {error} Those before it were learned.") from error


class SklearnClassifier(ClassifierMixin, _SklearnEstimator):  # type: ignore[misc]
    """A scikit-learn classifier. New labels may come in any call of `partial_fit`; `classes_` then grows."""

    _task = "classify"

    def partial_fit(self, X: Any, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Learn on top of what is known. `classes` is not needed, but gives labels a column before they are taught."""
        samples, labels = self._samples(X), _targets(y)
        check_classification_targets(labels)
        known = [np.asarray(more) for more in (getattr(self, "classes_", None), classes) if more is not None]
        check_consistent_length(samples, labels)
        self.classes_ = unique_labels(labels, *known)
        self._learn(samples, labels)
        return self

    def predict_proba(self, X: Any) -> Matrix:
        """Probabilities in the order of `classes_`; even ones for a blank picture or silence."""
        check_is_fitted(self)
        labels = self.classes_.tolist()
        even = dict.fromkeys(labels, 1 / len(labels))
        answers = (self._model.scores(sample) or even for sample in self._samples(X))
        chances = np.array([[scores.get(label, 0.0) for label in labels] for scores in answers])
        return chances / chances.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest label of each sample."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


class SklearnRegressor(RegressorMixin, _SklearnEstimator):  # type: ignore[misc]
    """A scikit-learn regressor that needs no scaler."""

    _task = "regress"

    def predict(self, X: Any) -> Vector:
        """The expected value of each sample."""
        check_is_fitted(self)
        return np.array([self._model.value(sample) for sample in self._samples(X)])


def _targets(y: ArrayLike) -> NDArray[Any]:
    return check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
