"""What can be told from the page's files alone, with no browser."""

import re
from graphlib import TopologicalSorter
from importlib.resources import files
from pathlib import Path

PAGE = Path(str(files("edge_cl.server"))) / "page"


def test_no_script_reads_a_string_as_markup():
    sinks = re.compile(r"innerHTML|outerHTML|insertAdjacentHTML|setHTMLUnsafe|document\.write")
    scripts = list(PAGE.rglob("*.js"))
    assert scripts
    assert [script.name for script in scripts if sinks.search(script.read_text("utf-8"))] == []


def test_no_modules_import_each_other_in_a_circle():
    def imports(script):
        addresses = re.findall(r'(?:from |import\()"([^"]+)"', script.read_text("utf-8"))
        return {(script.parent / address).resolve() for address in addresses}

    graph = {script.resolve(): imports(script) for script in PAGE.rglob("*.js")}
    assert set(TopologicalSorter(graph).static_order()) == set(graph)


def test_every_file_that_is_named_ships_and_every_one_that_ships_is_named():
    named = {PAGE / "index.html", PAGE / "reference.html", *PAGE.glob("js/*/view.js")}
    for page in PAGE.glob("*.html"):
        addresses = re.findall(r'<(?:link|script|img)\b[^>]*(?:href|src)="([^"]+)"', page.read_text("utf-8"))
        named |= {PAGE / address.removeprefix("page/") for address in addresses}
    for script in PAGE.rglob("*.js"):
        addresses = re.findall(r'(?:from |import\(|new URL\()"([^"]+\.js)"', script.read_text("utf-8"))
        named |= {script.parent / address for address in addresses}
    assert {path.resolve() for path in named} == {path.resolve() for path in PAGE.rglob("*.*")}
