"""Packs nested Python values as a FlatBuffer.

tflite-runtime, all that a 32-bit board has, ships no generated schema classes.
"""

from typing import Any

import flatbuffers
import numpy as np


def pack(root: tuple[Any, ...], identifier: bytes) -> bytes:
    """A tuple is a table, with its fields in the schema's order and None for a default; a list is a vector of tables.

    Other fields are text, flat NumPy arrays, and NumPy scalars of the schema's type.
    """
    builder = flatbuffers.Builder()
    builder.Finish(_write(builder, root), identifier)
    return bytes(builder.Output())


def _write(builder: flatbuffers.Builder, value: Any) -> int:
    if isinstance(value, str):
        return builder.CreateString(value)
    if isinstance(value, np.ndarray):
        builder.Prep(16, value.nbytes)  # vector instructions read weights straight from the mapped file
        return builder.CreateNumpyVector(value)
    if isinstance(value, list):
        offsets = [_write(builder, table) for table in value]
        builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()
    fields = [field if field is None or isinstance(field, np.generic) else _write(builder, field) for field in value]
    builder.StartObject(len(fields))
    for slot, field in enumerate(fields):
        if isinstance(field, np.generic):
            getattr(builder, f"Prepend{field.dtype.name.capitalize()}Slot")(slot, field.item(), None)
        elif field is not None:
            builder.PrependUOffsetTRelativeSlot(slot, field, 0)
    return builder.EndObject()
