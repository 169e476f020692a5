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
