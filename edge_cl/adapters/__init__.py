"""A learner as a River or scikit-learn estimator. Each library is imported only when one of its adapters is."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edge_cl.adapters._river import RiverClassifier, RiverRegressor
    from edge_cl.adapters._sklearn import SklearnClassifier, SklearnRegressor

__all__ = ["RiverClassifier", "RiverRegressor", "SklearnClassifier", "SklearnRegressor"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'edge_cl.adapters' has no attribute {name!r}")
    library, package = ("river", "river") if name.startswith("River") else ("sklearn", "scikit-learn")
    if find_spec(library) is None:
        raise ImportError(f"{name} needs {package}, which edge-cl does not install. Run: pip install {package}")
    return getattr(import_module(f"edge_cl.adapters._{library}"), name)


def __dir__() -> list[str]:
    return list(__all__)
