"""The table of commands. Only the module of the command that runs is imported, so that each starts quickly."""

import sys
from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any

import click

from edge_cl.cli import options as o

INTERRUPTED_STATUS = 130

# For each section of the help, the modules and their commands.
_SECTIONS = {
    "Teach and ask": {"teach": "learn feedback", "ask": "predict rank embed", "scan": "scan"},
    "Look": {"look": "status check list history snapshots", "evaluate": "evaluate", "compare": "compare"},
    "Lessons": {"lessons": "lessons sample relabel reteach"},
    "Take back": {"take_back": "undo redo retract snapshot delete-snapshot rollback resume"},
    "Labels": {"labels": "rename merge-labels protect unprotect forget unlearn"},
    "Manage": {"manage": "create configure delete backup restore freeze pull"},
    "Share": {"fleet": "merge share fleet"},
    "This board": {"export": "export", "doctor": "doctor", "bench": "bench"},
    "Run": {"serve": "serve", "watch": "watch", "sources": "add-source remove-source timeline"},
}
_MODULES = {name: module for one in _SECTIONS.values() for module, names in one.items() for name in names.split()}


class _Commands(Mapping[str, click.Command]):
    def __getitem__(self, name: str) -> click.Command:
        defined = vars(import_module(f"edge_cl.cli.{_MODULES[name]}")).values()
        return next(one for one in defined if isinstance(one, click.Command) and one.name == name)

    def __iter__(self) -> Iterator[str]:
        return iter(_MODULES)

    def __len__(self) -> int:
        return len(_MODULES)


class _App(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, modules in _SECTIONS.items():
            names = " ".join(modules.values()).split()
            with formatter.section(title):
                formatter.write_dl([(name, self.commands[name].get_short_help_str(200)) for name in names])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            sys.exit(INTERRUPTED_STATUS)


@click.group(cls=_App, commands=_Commands(), params=[o.HOME], context_settings={"max_content_width": 120})
@click.version_option(package_name="edge-cl", message="%(prog)s %(version)s")
def app() -> None:
    """Teach a small device from pictures, sounds, sentences and sensor readings, one sample at a time."""
