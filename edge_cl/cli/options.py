"""Arguments and options that several commands share."""

import functools
import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

Command = Callable[..., None]

Name = Annotated[str, Argument(metavar="NAME", help="The learner.", show_default=False)]
Home = Annotated[
    Path | None,
    Option("--home", metavar="FOLDER", help="Where learners are kept; else EDGE_CL_HOME, else your data folder."),
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Device = Annotated[str | None, Option("--device", help="A board's profile, by name or file; else it is detected.")]
Backbone = Annotated[str | None, Option("--backbone", help="A built-in backbone, or the path of a model folder.")]
Task = Annotated[str | None, Option("--task", help="classify (the default), rank or regress.")]
ExactLabels = Annotated[
    bool, Option("--exact-labels", help="Keep labels apart that differ only in case or spacing, or as 1 and 1.0 do.")
]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask first.")]
LabelName = Annotated[str, Argument(metavar="LABEL", show_default=False)]

Paths = Annotated[
    list[Path] | None,
    Argument(
        metavar="[DATA]...",
        help="Files, folders, tables or JSON Lines; - or nothing for standard input.",
        readable=False,
        show_default=False,
    ),
]
JsonLines = Annotated[bool, Option("--jsonl", help="Print each result at once, as one line of JSON.")]

_SETTINGS = "Settings"
MaxDecay = Annotated[
    float | None,
    Option("--max-decay", help="The most that one lesson may erase, from 0 to 1.", rich_help_panel=_SETTINGS),
]
Sequential = Annotated[
    bool | None,
    Option("--sequential/--no-sequential", help="Take the last label as evidence.", rich_help_panel=_SETTINGS),
]
FIXED_SETTINGS = {
    "head": Annotated[
        str | None, Option("--head", help="The learning rule, fixed at creation.", rich_help_panel=_SETTINGS)
    ],
    "head_option": Annotated[
        list[str] | None,
        Option(
            "--head-option",
            metavar="NAME=NUMBER",
            help="Such as slots=256. Can be repeated.",
            rich_help_panel=_SETTINGS,
        ),
    ],
}
SETTINGS = {
    "max_decay": MaxDecay,
    "sequential": Sequential,
    "unknown_threshold": Annotated[
        str | None,
        Option("--unknown-threshold", help="The least familiarity for a label, or auto.", rich_help_panel=_SETTINGS),
    ],
    "on_drift": Annotated[str | None, Option("--on-drift", help="warn, hold or rollback.", rich_help_panel=_SETTINGS)],
    "undo_depth": Annotated[
        int | None, Option("--undo-depth", help="How many changes can be undone.", rich_help_panel=_SETTINGS)
    ],
    "device": Device,
}

_READING = "Reading tables"
TABLES = {
    "text_column": Annotated[
        str | None,
        Option("--text-column", help="The column that holds the text to learn from.", rich_help_panel=_READING),
    ],
    "ignore_columns": Annotated[
        list[str] | None,
        Option("--ignore-column", help="Leave this column out. Can be repeated.", rich_help_panel=_READING),
    ],
    "separator": Annotated[
        str | None,
        Option("--separator", help="What divides the columns, such as ';' or tab.", rich_help_panel=_READING),
    ],
    "decimal": Annotated[
        str | None, Option("--decimal", help="The decimal mark: '.' or ','.", rich_help_panel=_READING)
    ],
    "encoding": Annotated[str | None, Option("--encoding", help="Such as utf-8 or cp1250.", rich_help_panel=_READING)],
    "header_line": Annotated[
        int | None,
        Option("--header-line", min=0, help="The line with the columns' names; 0 if none.", rich_help_panel=_READING),
    ],
}
LABELLED_TABLES = {
    "label_column": Annotated[
        str | None,
        Option(
            "--label-column", help="The labels' column, by name or number; else the last.", rich_help_panel=_READING
        ),
    ],
    **TABLES,
}
SAMPLES = {
    "text": Annotated[list[str] | None, Option("--text", help="A sentence as the sample. Can be repeated.")],
    "row": Annotated[
        list[str] | None, Option("--row", help="A table row as the sample: JSON, or temp=21.5,room=hall.")
    ],
    "vector": Annotated[list[str] | None, Option("--vector", help="A vector as the sample: 0.1,0.9.")],
}


def taking(*groups: Mapping[str, Any]) -> Callable[[Command], Command]:
    """Give a command groups of options, which it finds in its context's `params`. One that is left out is None."""
    options = {name: option for group in groups for name, option in group.items()}

    def add(command: Command) -> Command:
        @functools.wraps(command)
        def run(**given: Any) -> None:
            command(**{name: value for name, value in given.items() if name not in options})

        kind = inspect.Parameter.KEYWORD_ONLY
        added = [inspect.Parameter(name, kind, default=None, annotation=option) for name, option in options.items()]
        own = inspect.signature(command).parameters.values()
        run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        run.__annotations__ = command.__annotations__ | options
        return run

    return add
