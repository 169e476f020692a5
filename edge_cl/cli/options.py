"""Arguments and options that several commands share."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click import Argument, IntRange, Option

from edge_cl.errors import InputError, quote


def command(*parameters: click.Parameter, name: str | None = None) -> Callable[[Callable[..., None]], click.Command]:
    """Make a command of a function, which gets the parameters by name. `app.py` lists it."""
    return click.command(name, params=list(parameters))


def _read_by(read: Callable[[str, Any], object]) -> Callable[[click.Context, click.Parameter, Any], object]:
    """Make an option's callback. `read` gets the option as it is spelled, and its value if it was given."""
    return lambda _, option, value: None if value in (None, ()) else read(option.opts[0], value)


def _number(option: str, text: str) -> float:
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        raise InputError(f"{option} has {quote(text)} in place of a number.") from None


def read_box(option: str, text: str) -> list[float]:
    return [] if text == "none" else [_number(option, side) for side in text.split(",")]


def _named(option: str, texts: tuple[str, ...], read: Callable[[str, str], object]) -> dict[str, object]:
    pairs = [text.rpartition("=") for text in texts]
    if len({name for name, _, _ in pairs} - {""}) < len(pairs):
        raise InputError(f"{option} has {quote(texts, 200)}. Give each as NAME=…, with a name of its own.")
    return {name: read(f"{option} {name}", value) for name, _, value in pairs}


def _head_options(option: str, texts: tuple[str, ...]) -> dict[str, object]:
    return {name.replace("-", "_"): value for name, value in _named(option, texts, _number).items()}


def _regions(option: str, texts: tuple[str, ...]) -> dict[str, object]:
    return {} if texts == ("none",) else _named(option, texts, read_box)


def _share_or_auto(name: str, meaning: str) -> Option:
    read = _read_by(lambda option, text: text if text == "auto" else _number(option, text))
    return Option([name], callback=read, metavar="NUMBER|auto", help=meaning)


def _only(option: str, values: tuple[str, ...]) -> str:
    if len(values) > 1:
        raise click.UsageError(
            f"{option} is given {len(values)} times, but all samples of one command get the same. "
            "Run it once for each label, or give a folder with one sub-folder for each."
        )
    return values[0]


def label_option(meaning: str, required: bool = False) -> Option:
    """`--label`. Click would silently take the last of several."""
    return Option(["--label", "-l"], multiple=True, required=required, callback=_read_by(_only), help=meaning)


# A file that cannot be read is reported by the command, with its remedy and exit status.
PATH = click.Path(path_type=Path, readable=False)

NAME = Argument(["name"])
LABEL = Argument(["label"])
FILE = Argument(["file"], type=PATH)
IDS = Argument(["ids"], nargs=-1, required=True, metavar="ID...")
PATHS = Argument(["paths"], nargs=-1, type=PATH, metavar="[DATA]...")

HOME = Option(
    ["--home"],
    type=PATH,
    callback=_read_by(lambda _, folder: os.environ.update(EDGE_CL_HOME=str(folder))),
    expose_value=False,
    metavar="FOLDER",
    help="Where learners are; else EDGE_CL_HOME, else your data.",
)
JSON = Option(["--json", "as_json"], is_flag=True, help="Print the result as JSON.")
COMMON = HOME, JSON
JSON_LINES = Option(["--jsonl", "json_lines"], is_flag=True, help="Print each result at once, as one line of JSON.")
YES = Option(["--yes", "-y"], is_flag=True, help="Do not ask first.")
LIMIT = Option(["--limit", "-n"], type=IntRange(0), default=20, help="How many to show: 20, or 0 for all.")
STRICT = Option(["--strict"], is_flag=True, help="Exit with status 5 if an item was skipped.")
EXACT_LABELS = Option(
    ["--exact-labels"], is_flag=True, help="Keep labels apart that differ only in case or spacing, or as 1 and 1.0 do."
)
GROUP = Option(["--group"], help="A name of yours for these changes, by which `undo --group` takes them back as one.")
REGION = Option(["--region"], help="The learner's region that is meant; `whole` for a picture that is cut already.")

BACKBONE = Option(["--backbone"], help="A built-in backbone, or the path of a model folder.")
TASK = Option(["--task"], help="classify (the default), rank or regress.")
DEVICE = Option(["--device"], help="A board's profile, by name or file; else it is detected.")
MAX_DECAY = Option(["--max-decay"], type=float, help="The most that one lesson may erase, from 0 to 1.")
SEQUENTIAL = Option(["--sequential/--no-sequential"], default=None, help="Take the last label as evidence.")
HEAD = (
    Option(["--period"], type=float, help="For regress: the scale is round, from 0 to this. Fixed at creation."),
    Option(["--head"], help="The learning rule, fixed at creation."),
    Option(
        ["--head-option", "head_options"],
        multiple=True,
        callback=_read_by(_head_options),
        metavar="NAME=NUMBER",
        help="Such as slots=256. Can be repeated.",
    ),
)
SETTINGS = (
    MAX_DECAY,
    SEQUENTIAL,
    _share_or_auto("--unknown-threshold", "The least familiarity for a label."),
    _share_or_auto("--min-confidence", "The least confidence for a label; 0 turns it off."),
    _share_or_auto("--caution", "The share of samples like the lessons that may be refused, to keep strangers out."),
    Option(["--on-drift"], help="warn, hold or rollback."),
    Option(["--undo-depth"], type=int, help="How many changes can be undone."),
    Option(["--keep-samples/--no-keep-samples"], default=None, help="Keep small copies, for review and reteach."),
    Option(
        ["--crop"],
        callback=_read_by(read_box),
        metavar="L,T,R,B",
        help="The part of each picture that counts, from 0 to 1; or none.",
    ),
    Option(
        ["--regions"],
        multiple=True,
        callback=_read_by(_regions),
        metavar="NAME=L,T,R,B",
        help="Repeat it for each region; or none.",
    ),
    DEVICE,
)

SAMPLES = (
    Option(["--text"], multiple=True, help="A sentence as the sample. Can be repeated."),
    Option(["--row"], multiple=True, help="A table row as the sample: JSON, or temp=21.5,room=hall."),
    Option(["--vector"], multiple=True, help="A vector as the sample: 0.1,0.9."),
)
TABLES = (
    Option(["--text-column"], help="A table's column that holds the text to learn from."),
    Option(["--ignore-column", "ignore_columns"], multiple=True, help="Leave this column out. Can be repeated."),
    Option(["--keep-column", "keep_columns"], multiple=True, help="Learn from it, though it looks like a clock or id."),
    Option(["--separator"], help="What divides the columns, such as ';' or tab."),
    Option(["--decimal"], help="The decimal mark: '.' or ','."),
    Option(["--encoding"], help="Such as utf-8 or cp1250."),
    Option(["--header-line"], type=IntRange(0), help="The line with the columns' names; 0 if none."),
    Option(["--lines"], is_flag=True, help="Each line of a folder's .txt files is a sample; else each file is."),
    Option(["--window"], type=IntRange(2), help="Cut a recording of motion into windows of this many samples."),
    Option(["--stride"], type=IntRange(1), help="Begin a window every so many samples; else they do not overlap."),
)
LABELLED_TABLES = (
    Option(["--label-column"], help="The labels' column, by name or number; else the last."),
    Option(["--label-level"], type=IntRange(0), help="Which sub-folders are the labels, from 1; 0 for files' names."),
    *TABLES,
)
