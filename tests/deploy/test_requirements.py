import tomllib
from importlib.metadata import version

from packaging.requirements import Requirement

from benchmarks.data import ROOT


def test_pip_on_raspberry_pi_os_is_not_fooled_by_the_dated_flatbuffers_of_piwheels():
    """It is flatbuffers 1.10, with which no TFLite model can be built."""
    requirements = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    [flatbuffers] = [requirement for requirement in requirements if requirement.name == "flatbuffers"]
    assert list(flatbuffers.specifier.filter(["20181003210633", version("flatbuffers")])) == [version("flatbuffers")]
