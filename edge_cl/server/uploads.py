"""A body that may be larger than memory goes into a file."""

from typing import IO, TypeVar

from starlette.requests import Request

from edge_cl.errors import InputError, StorageError
from edge_cl.server.requests import chunks, is_multipart, query_arguments, read_arguments
from edge_cl.server.schemas import Arguments, Files
from edge_cl.server.service import Service


class Upload(Arguments):
    """The arguments of a route that takes one file, as the raw body or as a form's part."""

    file: Files


U = TypeVar("U", bound=Upload)


async def receive_file(service: Service, request: Request, model: type[U], file: IO[bytes], limit: int) -> U:
    """Append the request's file to `file`, and return its other arguments."""
    is_form = is_multipart(request)
    given = await read_arguments(request, model) if is_form else query_arguments(request, model)
    if len(given.file) > 1:
        raise InputError(f"Got {len(given.file)} files. Send one.")
    try:
        if is_form:
            await service.run(file.writelines, given.file)
        else:
            async for chunk in chunks(request, limit, in_memory=False):
                await service.run(file.write, chunk)
        await service.run(file.flush)
    except OSError as error:
        raise StorageError(f"Cannot store the upload: {error.strerror}. Make room on the disk.") from error
    return given
