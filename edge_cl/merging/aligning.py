"""Puts another table learner's slots into this one's coordinates. Columns and categories join by name."""

from dataclasses import asdict
from typing import Any

import numpy as np

from edge_cl import limits
from edge_cl.errors import InputError, StateError, quote
from edge_cl.heads.columns import Column, Columns
from edge_cl.heads.joining import Pool
from edge_cl.merging.knowledge import SharedColumn
from edge_cl.naming import match
from edge_cl.types import Features, Matrix


def align(columns: Columns, shared: list[SharedColumn], pool: Pool) -> Matrix:
    """Add the columns and categories that are new, and return the pool's keys. `credit` must follow.

    Where one side lacks a column of numbers, its slots get the other's mean, as a missing value would.
    """
    saved = columns.save()
    ours: dict[str, dict[str, Any]] = dict(saved["columns"])
    names, late = _pair_names(ours, shared), columns.dimension > 0
    dimension, sources = columns.dimension, {}
    for name, (_, coordinate, categories, unit, left_out) in zip(names, shared, strict=True):
        column = ours.setdefault(name, asdict(Column(named_by=int(bool(left_out)), left_out=bool(left_out))))
        if column["left_out"]:
            continue
        if unit and column["unit"] not in ("", unit):
            raise StateError(f"The column {quote(name)} is in {column['unit']} here, and in {quote(unit)} there.")
        column["unit"] = column["unit"] or unit
        here, there = (
            (column["coordinate"] is not None, bool(column["categories"])),
            (coordinate is not None, bool(categories)),
        )
        if {here, there} == {(True, False), (False, True)}:
            raise StateError(f"The column {quote(name)} holds numbers in one learner, and text in the other.")
        if coordinate is not None:
            if column["coordinate"] is None:
                mean = float(np.average(pool.keys[:, coordinate], weights=pool.counts))
                column.update(coordinate=dimension, origin=mean if late else 0.0, mean=mean)
                dimension += 1
            column["count"] += round(float(pool.counts.sum()))
            sources[column["coordinate"]] = coordinate
        for category, place in categories.items():
            if category not in column["categories"] and _has_room(ours, column):
                column["categories"][category], dimension = dimension, dimension + 1
            if category in column["categories"]:
                sources[column["categories"][category]] = place

    keys = np.zeros((len(pool.counts), dimension))
    keys[:, list(sources)] = pool.keys[:, list(sources.values())]
    for column in ours.values():
        if (place := column["coordinate"]) is not None:
            keys[:, place] = (keys[:, place] if place in sources else column["mean"]) - column["origin"]
    added = [1] * (dimension - columns.dimension)
    columns.load({"written_by": saved["written_by"] + added, "columns": list(ours.items())})
    return keys


def arrange(columns: Columns, channels: list[str], pool: Pool) -> Matrix:
    """The keys of a pool of motion, with its channels in this learner's order."""
    places = Features(np.arange(pool.keys.shape[1], dtype=np.float32), tuple(channels))
    try:
        order = columns.arrange(places).astype(int)
    except (InputError, ValueError):
        raise StateError(
            f"The learners have different channels: {quote(columns.names)} and {quote(channels)}."
        ) from None
    columns.learn_channels(places)
    return pool.keys[:, order]


def credit(columns: Columns, known: int, pool: Pool) -> None:
    """Note which labels brought each coordinate, so that `forget` can erase it. The first `known` were here before."""
    saved = columns.save()
    written_by, labels = saved["written_by"], np.maximum(pool.origins, 0)
    for _, column in saved["columns"]:
        places = [place for place in (column["coordinate"], *column["categories"].values()) if place is not None]
        for place in places:
            writers = labels if place == column["coordinate"] else labels[pool.keys[:, place] > 0]
            bits = sum(1 << label for label in set(writers.tolist()))
            written_by[place] = written_by[place] | bits if place < known else bits or 1
            column["named_by"] |= written_by[place]
            if place >= known and place == column["coordinate"]:
                column["origin_from"] = bits
    columns.load(saved)


def _pair_names(ours: dict[str, Any], shared: list[SharedColumn]) -> list[str]:
    """Our name for each of their columns. They match as a row's do."""
    theirs = [column.name for column in shared]
    own = match(theirs, ours)
    names = [own.get(name, name) for name in theirs]
    if ours and ours.keys().isdisjoint(names):
        raise StateError(
            f"The learners have no column in common: this one has {quote(list(ours))}, and the other {quote(theirs)}."
        )
    if len(ours.keys() | names) > limits.COLUMNS:
        raise StateError(f"Together the learners have more than the {limits.COLUMNS:,} columns that one can hold.")
    return names


def _has_room(ours: dict[str, Any], column: dict[str, Any]) -> bool:
    """Past the limits, a category is left out as it would be from a lesson. A column's first is always taken."""
    held = sum(len(other["categories"]) for other in ours.values())
    within = len(column["categories"]) < limits.CATEGORIES_PER_COLUMN and held < limits.CATEGORIES
    return within or not column["categories"]
