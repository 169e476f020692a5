"""The app's files, against what developers.home-assistant.io/docs/apps/configuration says of them."""

import re
import subprocess
from importlib.metadata import version
from typing import Annotated, Literal

import yaml
from pydantic import BaseModel, ConfigDict, Field

from benchmarks.data import ROOT
from edge_cl.devices import AUTO, profile_names
from edge_cl.home import check_name

CONFIG = yaml.safe_load((ROOT / "config.yaml").read_text())
OptionType = Annotated[
    str, Field(pattern=r"^(bool|email|url|port|password|(str|int|float)(\(\d*,\d*\))?|(match|list)\(.+\))\??$")
]


class App(BaseModel):
    """The documented keys that the app has a use for. The Supervisor would drop a misspelt one in silence."""

    model_config = ConfigDict(extra="forbid", strict=True)

    name: str
    version: str
    slug: str = Field(pattern=r"^[-_.A-Za-z0-9]+$")
    description: str
    arch: list[Literal["aarch64", "amd64"]]
    ingress: bool
    ingress_port: int = Field(ge=1, le=65_535)
    ingress_stream: bool
    panel_icon: str = Field(pattern="^mdi:")
    homeassistant_api: bool
    services: list[Annotated[str, Field(pattern="^(mqtt|mysql):(provide|want|need)$")]]
    backup: Literal["hot", "cold"]
    timeout: int = Field(ge=10, le=300)
    watchdog: str = Field(pattern=r"^(https?|tcp)://\[HOST\]:\[PORT:\d+\]")
    environment: dict[str, str]
    options: dict[str, object]
    option_types: dict[str, OptionType | list[dict[str, OptionType]]] = Field(alias="schema")


def test_the_config_follows_the_documented_schema_and_agrees_with_the_package():
    app = App.model_validate(CONFIG)
    assert app.version == version("edge-cl")
    assert app.environment["APP_PORT"] == str(app.ingress_port)
    assert f"[PORT:{app.ingress_port}]" in app.watchdog
    # An option that is neither optional nor given a default would keep the app from starting.
    assert app.options.keys() == {name for name, kind in app.option_types.items() if kind[-1] != "?"}
    assert set(app.option_types["device"][len("list(") : -1].split("|")) <= {AUTO, *profile_names()}
    learner = app.option_types["topics"][0]["learner"][len("match(") : -1]
    assert check_name(re.match(learner, "Cat-flap_2")[0])


def test_the_store_finds_one_app_whose_folder_holds_all_that_the_build_needs():
    tracked = subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines()
    assert [path for path in tracked if re.search(r"(^|/)config\.(json|ya?ml)$", path)] == ["config.yaml"]
    assert yaml.safe_load((ROOT / "repository.yaml").read_text())["name"]
    assert "BUILD_FROM" not in (ROOT / "Dockerfile").read_text()
    for admitted in re.findall("^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE):
        assert (ROOT / admitted).exists()
