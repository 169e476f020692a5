"""The docs agree with the tree, and the package keeps its shape."""

import pkgutil
import re
import subprocess
import sys

import pytest
from PIL import Image

import edge_cl
from benchmarks.data import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_architecture_page_names_every_part():
    table = (ROOT / "docs/architecture.md").read_text().split("| In `edge_cl/`")[1].split("\n\n")[0]
    named = {name for cell in re.findall(r"^\| (.*?) \|", table, re.MULTILINE) for name in re.findall(r"`(\w+)`", cell)}
    assert named == {module.name for module in pkgutil.iter_modules([str(ROOT / "edge_cl")])}


@pytest.mark.parametrize(("page", "printed"), [("README.md", "open {"), ("docs/python.md", "delivery {")])
def test_the_first_python_example_runs(page, printed, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    door = Image.effect_mandelbrot((96, 96), (-2, -1.5, 1, 1.5), 30)
    for name, picture in {"open": door, "closed": Image.linear_gradient("L"), "now": door}.items():
        picture.save(f"{name}.jpg")
    exec(re.search(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1], {})
    assert capsys.readouterr().out.startswith(printed)


def test_every_public_name_is_there():
    assert all(getattr(edge_cl, name).__name__ == name for name in edge_cl.__all__)


def test_a_learner_in_memory_needs_only_numpy():
    script = (
        "import sys; before = set(sys.modules); from edge_cl import Learner;"
        "Learner(backbone='embedding').learn([1, 0], 'east');"
        "print(*{name.split('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert {name for name in loaded.split() if not name.startswith(("_", "cython"))} == {"edge_cl", "numpy"}
