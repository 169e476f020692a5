"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Name = Annotated[str, Argument(metavar="NAME", help="The learner.", show_default=False)]
Home = Annotated[
    Path | None,
    Option("--home", metavar="FOLDER", help="Where learners are kept; else EDGE_CL_HOME, else your data folder."),
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Device = Annotated[str | None, Option("--device", help="A board's profile, by name or file; else it is detected.")]
Backbone = Annotated[str | None, Option("--backbone", help="A built-in backbone, or the path of a model folder.")]
Task = Annotated[str | None, Option("--task", help="classify (the default), rank or regress.")]

_READING = "Reading tables"
LabelColumn = Annotated[
    str | None,
    Option("--label-column", help="The labels' column, by name or number; else the last.", rich_help_panel=_READING),
]
TextColumn = Annotated[
    str | None,
    Option("--text-column", help="The column that holds the text to learn from.", rich_help_panel=_READING),
]
IgnoreColumns = Annotated[
    list[str] | None,
    Option("--ignore-column", help="Leave this column out. Can be repeated.", rich_help_panel=_READING),
]
Separator = Annotated[
    str | None, Option("--separator", help="What divides the columns, such as ';' or tab.", rich_help_panel=_READING)
]
Decimal = Annotated[str | None, Option("--decimal", help="The decimal mark: '.' or ','.", rich_help_panel=_READING)]
Encoding = Annotated[str | None, Option("--encoding", help="Such as utf-8 or cp1250.", rich_help_panel=_READING)]
HeaderLine = Annotated[
    int | None,
    Option("--header-line", min=0, help="The line with the columns' names; 0 if none.", rich_help_panel=_READING),
]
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
Texts = Annotated[list[str] | None, Option("--text", help="A sentence as the sample. Can be repeated.")]
Rows = Annotated[list[str] | None, Option("--row", help="A table row as the sample: JSON, or temp=21.5,room=hall.")]
Vectors = Annotated[list[str] | None, Option("--vector", help="A vector as the sample: 0.1,0.9.")]
JsonLines = Annotated[bool, Option("--jsonl", help="Print each result at once, as one line of JSON.")]

_SETTINGS = "Settings"
Head = Annotated[str | None, Option("--head", help="The learning rule, fixed at creation.", rich_help_panel=_SETTINGS)]
HeadOptions = Annotated[
    list[str] | None,
    Option(
        "--head-option", metavar="NAME=NUMBER", help="Such as slots=256. Can be repeated.", rich_help_panel=_SETTINGS
    ),
]
MaxDecay = Annotated[
    float | None,
    Option("--max-decay", help="The most that one lesson may erase, from 0 to 1.", rich_help_panel=_SETTINGS),
]
Sequential = Annotated[
    bool | None,
    Option("--sequential/--no-sequential", help="Take the last label as evidence.", rich_help_panel=_SETTINGS),
]
UnknownThreshold = Annotated[
    str | None,
    Option("--unknown-threshold", help="The least familiarity for a label, or auto.", rich_help_panel=_SETTINGS),
]
OnDrift = Annotated[str | None, Option("--on-drift", help="warn, hold or rollback.", rich_help_panel=_SETTINGS)]
UndoDepth = Annotated[
    int | None, Option("--undo-depth", help="How many changes can be undone.", rich_help_panel=_SETTINGS)
]
