import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest
from river import checks, datasets, dummy, evaluate, linear_model, metrics, preprocessing, stream
from sklearn.base import clone
from sklearn.datasets import load_iris, make_regression
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import shuffle
from sklearn.utils.estimator_checks import check_estimator

from edge_cl import InputError, Learner
from edge_cl.adapters import RiverClassifier, RiverRegressor, SklearnClassifier, SklearnRegressor
from tests.support import clusters

IRIS = shuffle(*load_iris(return_X_y=True), random_state=0)


def test_river_classifier_in_progressive_validation():
    def score(model):
        wanted = metrics.Accuracy() + metrics.ROCAUC()
        return evaluate.progressive_val_score(datasets.Phishing().take(300), model, wanted).get()

    (accuracy, area), (chance, _) = score(RiverClassifier()), score(dummy.PriorClassifier())
    assert chance < 0.6 < 0.8 < accuracy
    assert area > 0.85


def test_river_regressor_needs_no_scaler():
    def error(model):
        return evaluate.progressive_val_score(datasets.TrumpApproval(), model, metrics.MAE()).get()

    assert error(RiverRegressor()) < error(preprocessing.StandardScaler() | linear_model.LinearRegression())


def test_river_pipeline_and_clone():
    model = preprocessing.StandardScaler() | RiverClassifier(head="ridge")
    assert evaluate.progressive_val_score(stream.iter_array(*IRIS), model, metrics.Accuracy()).get() > 0.7
    fresh = model.clone()["RiverClassifier"]
    assert (fresh.head, fresh.predict_one({0: 1.0}), fresh.predict_proba_one({0: 1.0})) == ("ridge", None, {})


def test_river_gives_the_scores_of_a_learner_whatever_the_order_of_keys():
    x, y = clusters(30)
    model = RiverClassifier(backbone="embedding")
    with Learner(backbone="embedding") as learner:
        for sample, label in zip(x, y.tolist(), strict=True):
            model.learn_one(dict(enumerate(sample)), label)
            learner.learn(sample, str(label))
        expected = {int(label): score for label, score in learner.predict(x[0]).scores.items()}
    assert model.predict_proba_one(dict(reversed(list(enumerate(x[0]))))) == expected


def test_labels_come_back_as_they_were_given():
    labels = [7, "7", False, "", " a", "a", ("b", 2), "label 1"]
    model = RiverClassifier(backbone="embedding")
    for sample, label in zip(np.eye(8), labels, strict=True):
        model.learn_one(sample, label)
    assert [repr(model.predict_one(sample)) for sample in np.eye(8)] == list(map(repr, labels))


@pytest.mark.parametrize("label", [None, float("nan"), [1]])
def test_what_is_no_label_is_refused(label):
    with pytest.raises(InputError, match="Give a class"):
        RiverClassifier().learn_one({"a": 1}, label)


def test_sklearn_grid_search_over_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), SklearnClassifier())
    search = GridSearchCV(pipeline, {"sklearnclassifier__head": ["fade-memory", "ridge"]}, cv=2).fit(*IRIS)
    assert search.best_score_ > 0.8
    assert search.predict(IRIS[0][:3]).dtype == IRIS[1].dtype


def test_sklearn_regressor_in_a_pipeline():
    x, y = make_regression(400, 5, noise=1, random_state=0)
    assert make_pipeline(StandardScaler(), SklearnRegressor()).fit(x[:300], y[:300]).score(x[300:], y[300:]) > 0.9


def test_partial_fit_in_pieces_equals_fit_and_takes_new_labels():
    x, y = load_iris(return_X_y=True)
    y = np.array(["c", "bb", "aaa"])[y]
    pieces = SklearnClassifier().partial_fit(x[:70], y[:70]).partial_fit(x[70:], y[70:])
    whole = SklearnClassifier().fit(x[:5, :2], y[:5]).fit(x, y)
    assert pieces.classes_.tolist() == ["aaa", "bb", "c"]
    assert np.array_equal(pieces.predict_proba(x[::10]), whole.predict_proba(x[::10]))
    assert pieces.learner_.labels == {"c": 50, "bb": 50, "aaa": 50}


def test_declared_classes_have_a_column_before_they_are_taught():
    model = SklearnClassifier().partial_fit([{"room": "hall", "warmth": None}], [True], classes=[False, True])
    assert model.predict_proba([{"room": "hall"}]).tolist() == [[0, 1]]
    assert model.predict([{"room": "hall"}]).dtype == bool


def test_a_clone_has_the_settings_and_none_of_the_lessons():
    model = SklearnClassifier(head_options={"slots": 32}, max_decay=0.1).fit(IRIS[0][:9], IRIS[1][:9])
    assert clone(model).get_params() == model.get_params()
    assert (model.learner_.status().max_decay, model.learner_.status().head_options["slots"]) == (0.1, 32)
    with pytest.raises(NotFittedError):
        clone(model).predict(IRIS[0])


@pytest.mark.parametrize("copier", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_goes_on_exactly_and_on_its_own(copier):
    x, y = IRIS
    model = SklearnClassifier().fit(x[:30], y[:30])
    twin = copier(model).partial_fit(x[30:40], y[30:40])
    assert model.learner_.status().lessons == 30
    assert np.array_equal(twin.predict_proba(x[:9]), model.partial_fit(x[30:40], y[30:40]).predict_proba(x[:9]))


def test_a_bad_row_is_named():
    with pytest.raises(InputError, match=r"index 1.*holds numbers"):
        SklearnRegressor().fit([[1.0], ["broken"]], [1, 2])


@pytest.mark.slow
def test_a_missing_library_says_how_to_get_it():
    code = (
        "import sys; sys.modules['river'] = sys.modules['sklearn'] = None; from edge_cl.adapters import RiverRegressor"
    )
    assert "pip install river" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr


@pytest.mark.slow
@pytest.mark.parametrize("estimator", [SklearnClassifier(), SklearnRegressor()], ids=repr)
def test_scikit_learns_own_checks(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"} == {}


@pytest.mark.slow
@pytest.mark.parametrize("estimator", [RiverClassifier, RiverRegressor])
def test_rivers_own_checks(estimator):
    checks.check_estimator(estimator())
