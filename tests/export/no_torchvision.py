"""timm imports torchvision for training and data loading. PyPI has none that fits the CPU build of PyTorch."""

import importlib.util
import sys
from types import ModuleType

MODULES = ["", ".datasets", ".models", ".models.feature_extraction", ".ops", ".ops.misc", ".transforms"]


class _Empty(ModuleType):
    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        return _Modes() if name == "InterpolationMode" else type(name, (), {})


class _Modes:
    def __getattr__(self, name):
        return name


def stand_in():
    """Import timm with empty modules in torchvision's place, then take them away so that nothing else trusts them."""
    if "timm" in sys.modules or importlib.util.find_spec("torchvision"):
        return
    names = [f"torchvision{module}" for module in [*MODULES, ".transforms.functional"]]
    for name in names:
        sys.modules[name] = _Empty(name)
        if "." in name:
            parent, _, child = name.rpartition(".")
            setattr(sys.modules[parent], child, sys.modules[name])
    try:
        import timm  # noqa: F401
    finally:
        for name in names:
            del sys.modules[name]
