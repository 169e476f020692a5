"""Reads a PNG a strip at a time. Pillow alone would hold all of it, at four bytes a pixel."""

import os
import struct
import zlib
from collections.abc import Iterator
from io import BytesIO
from typing import BinaryIO

from PIL import Image, PngImagePlugin

_HEADER = struct.Struct(">8s4x4sIIBBxxB4x")  # signature, IHDR, width, height, bits, colour type, interlacing
_CHUNK = struct.Struct(">I4s")
_CHECKSUM_BYTES = 4
_READ_BYTES = 2**16


def has_strips(image: Image.Image, file: BinaryIO) -> bool:
    """Whether the PNG's rows come in order and as Pillow holds them. Grey and palette pictures are small anyway."""
    file.seek(0)
    _, first_chunk, _, _, bits, _, interlaced = _HEADER.unpack(file.read(_HEADER.size))
    is_plain = first_chunk == b"IHDR" and bits == 8 and not interlaced and "loop" not in image.info
    return is_plain and image.mode in {"RGB", "RGBA", "LA"}


def strips(image: Image.Image, file: BinaryIO, rows: int) -> Iterator[Image.Image]:
    """Give the picture from top to bottom, `rows` at a time."""
    row_bytes = 1 + image.width * len(image.mode)  # the first names the row's filter
    inflater, compressed = zlib.decompressobj(), _compressed(file)
    above = bytes(row_bytes)
    for top in range(0, image.height, rows):
        # Filters refer to the row above, so that goes first, unfiltered.
        height = 1 + min(rows, image.height - top)
        data = bytearray(above)
        while missing := height * row_bytes - len(data):
            more = inflater.unconsumed_tail or next(compressed, b"")
            inflated = inflater.decompress(more, missing)
            if not inflated and (inflater.eof or not more):
                raise EOFError("rows are missing")
            data += inflated
        # Pillow undoes the filters, but takes only a zlib stream. Level 0 merely wraps the bytes.
        strip = Image.frombytes(image.mode, (image.width, height), zlib.compress(data, 0), "zip", image.mode)
        strip.info = image.info
        above = b"\0" + strip.crop((0, height - 1, image.width, height)).tobytes()
        yield strip.crop((0, 1, image.width, height))


def metadata(file: BinaryIO) -> Image.Image:
    """One pixel with the PNG's EXIF and texts. These may follow the pixels, which Pillow would load to reach them."""
    stub = BytesIO()
    Image.new("RGB", (1, 1)).save(stub, "PNG")
    stub.seek(-_CHUNK.size - _CHECKSUM_BYTES, os.SEEK_END)  # over IEND
    for kind, length in _chunks(file):
        if kind in {b"eXIf", b"tEXt", b"zTXt", b"iTXt"}:
            PngImagePlugin.putchunk(stub, kind, file.read(length))
    PngImagePlugin.putchunk(stub, b"IEND")
    stub.seek(0)
    return PngImagePlugin.PngImageFile(stub)


def _compressed(file: BinaryIO) -> Iterator[bytes]:
    for kind, length in _chunks(file):
        if kind == b"IDAT":
            yield from (file.read(min(_READ_BYTES, length - start)) for start in range(0, length, _READ_BYTES))


def _chunks(file: BinaryIO) -> Iterator[tuple[bytes, int]]:
    """Give each chunk's type and length, with the file at its content."""
    size, position = file.seek(0, os.SEEK_END), _HEADER.size
    while position + _CHUNK.size <= size:
        file.seek(position)
        length, kind = _CHUNK.unpack(file.read(_CHUNK.size))
        if kind == b"IEND" or not kind.isalpha():
            return
        position += _CHUNK.size
        yield kind, min(length, size - position)
        position += length + _CHECKSUM_BYTES
