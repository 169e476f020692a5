"""A learner's verbs, over HTTP. Importing this needs only the standard library, so that one call is light."""

import io
import json
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote as percent_encode
from urllib.parse import urlencode

from edge_cl import limits
from edge_cl.arguments import check_id, check_samples
from edge_cl.client.connection import Connection, error_of
from edge_cl.client.encoding import as_file, as_form, as_json, decode
from edge_cl.client.importing import send_import
from edge_cl.client.verbs import Verb, Verbs
from edge_cl.errors import EdgeCLError, InputError, StateError
from edge_cl.home import check_name
from edge_cl.kinds import kind_named
from edge_cl.kinds.base import Wire
from edge_cl.results import Answer, FilesTaught, Frozen, Imported, Kept, Merged, Snapshot, Span, Status, Understood
from edge_cl.types import Kind, Sample, Task

if TYPE_CHECKING:
    from edge_cl.types import Vector

AnyPath = str | os.PathLike[str]


class Client(Verbs):
    """The learner `name` on the server at `url`, with the verbs, results and errors of `Learner`.

    Settings create the learner, or change it, as they do there. Without any, nothing is sent until a verb is called.
    `certificate` is the PEM file of a server whose certificate is self-signed. Threads may share a client.
    It remembers the learner's kind and task, so make a new one if someone else has replaced the learner.
    """

    def __init__(
        self, url: str, name: str, token: str | None = None, *, certificate: AnyPath | None = None, **settings: Any
    ) -> None:
        self.name = check_name(name)
        self._path = f"/v1/learners/{percent_encode(self.name)}"
        self._connection = Connection(url, token, certificate)
        self._fixed: tuple[Kind, Task] | None = None
        if any(value is not None for value in settings.values()):
            self._status(self._connection.ask("PUT", self._path, as_json(settings)))

    def __repr__(self) -> str:
        return f"Client({self._connection.url!r}, {self.name!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def kind(self) -> Kind:
        """The kind of sample that the learner takes."""
        return self._fixed[0] if self._fixed else self.status().kind

    @property
    def task(self) -> Task:
        """Whether it classifies, ranks or regresses."""
        return self._fixed[1] if self._fixed else self.status().task

    @property
    def labels(self) -> dict[str, int]:
        """Each label's number of lessons."""
        return self._connection.ask("GET", self._url("labels"))

    @property
    def snapshots(self) -> dict[str, Snapshot]:
        """The snapshots, by name."""
        return decode(dict[str, Snapshot], self._connection.ask("GET", self._url("snapshots")))

    def status(self) -> Status:
        """The settings, and how the learner is doing. A model folder or device file is given by its name alone."""
        return self._status(self._connection.ask("GET", self._path))

    def embed(self, sample: Sample, *, region: str | None = None) -> "Vector":  # type: ignore[override]
        """The sample's embedding."""
        import numpy as np

        in_own_units = self.kind in ("row", "motion")
        return np.array(super().embed(sample, region=region), np.float64 if in_own_units else np.float32)

    def scan(
        self,
        recording: Sample,
        *,
        rate: float | None = None,
        review: bool = False,
        progress: Callable[[float], object] | None = None,
    ) -> list[Span]:
        """Upload a long recording of sound or motion, and list what is when in it."""
        from edge_cl.kinds.recordings import open_recording

        query = {"review": bool(review), "progress": True} | ({} if rate is None else {"rate": rate})
        with open_recording(recording, kind_named(self.kind)) as file:
            for line in self._connection.lines(self._url("scan", **query), "POST", as_file(file)):
                told = json.loads(line)
                if "error" in told:
                    raise error_of(told)
                if progress:
                    progress(told.get("done", 1.0))
                if "spans" in told:
                    return decode(list[Span], told["spans"])
        raise EdgeCLError("The server ended the scan without its result. Its log says why.")

    def learn_files(
        self, paths: AnyPath | Sequence[AnyPath], *, group: str | None = None, region: str | None = None, **options: Any
    ) -> FilesTaught:
        """Teach folders, archives or tables as `edge-cl learn` does, with its options for reading them."""
        from edge_cl.importing import learn_files

        return learn_files(self, paths, group, region, options)

    def preview_files(self, paths: AnyPath | Sequence[AnyPath], **options: Any) -> Understood:
        """Say how `learn_files` would read them. Nothing is taught."""
        from edge_cl.importing import preview_files

        return preview_files(self, paths, options)

    def sample(self, id: str | int) -> Kept:
        """The small copy that is kept of a lesson's sample."""
        file = io.BytesIO()
        media_type = self._connection.download(self._url("sample", id=check_id(id)), file)
        return Kept(file.getvalue(), media_type)

    def reteach(self, name: str, **settings: Any) -> Imported:
        """Make a new learner of this `name` on the server, from the kept samples and with these settings changed."""
        return decode(Imported, self._connection.ask("POST", self._url("reteach"), as_json({"name": name} | settings)))

    def merge(self, other: "AnyPath | Client", cautious: bool = False) -> Merged:
        """Add what another learner knows: one of the same server, or a closed one, backup or shared file from here."""
        if not isinstance(other, Client):
            return decode(Merged, self._upload("merge", other, cautious=bool(cautious)))
        if other._connection.url != self._connection.url:
            raise InputError(f"{other.name} is on another server. Merge the file that its `share` writes.")
        return decode(
            Merged, self._connection.ask("POST", self._url("merge", other=other.name, cautious=bool(cautious)))
        )

    def share(self, path: AnyPath) -> None:
        """Download what the learner knows, without samples or history, for another to merge."""
        from edge_cl.store.files import check_path, replacing_shared

        with replacing_shared(check_path(path)) as draft, draft.open("wb") as file:
            self._connection.download(self._url("share"), file)

    def freeze(self, path: AnyPath, *, frigate: bool = False, labelmap: bool = False) -> Frozen:
        """Download the learner as one .onnx or .tflite file that runs without edge-cl, or as a folder for Frigate."""
        from edge_cl import freezing

        target, file = freezing.check_target(path, frigate, labelmap), io.BytesIO()
        self._connection.download(self._url("freeze", format=target.form, described=True), file)
        result, _, content = file.getvalue().partition(b"\n")
        frozen = replace(decode(Frozen, json.loads(result)), path=str(target.model))
        freezing.save(content, frozen.labels, target)
        return frozen

    def backup(self, path: AnyPath) -> None:
        """Download the learner to a file on this machine, which appears whole or not at all."""
        from edge_cl.store.files import check_path, replacing_backup

        with replacing_backup(check_path(path)) as draft, draft.open("wb") as file:
            self._connection.download(self._url("backup"), file)

    def restore(self, backup: AnyPath, replace: bool = False) -> None:
        """Upload a backup, which becomes the learner of this name."""
        self._status(self._upload("restore", backup, replace=bool(replace)))

    def delete(self) -> None:
        """Remove the learner from the server, for good."""
        self._connection.ask("DELETE", self._path)
        self._fixed = None

    def close(self) -> None:
        """Close the connection. The learner stays on the server."""
        self._connection.close()

    def _call(self, verb: Verb, arguments: dict[str, Any]) -> Any:
        path = self._url(verb.name)
        if "lessons" in arguments:
            return send_import(self._connection, path, kind_named(self.kind), **arguments)
        if "sample" in arguments:
            wire = kind_named(self.kind).to_wire(arguments.pop("sample"))
            body = as_form([wire], arguments) if isinstance(wire, bytes) else as_json(wire | arguments)
        elif "samples" in arguments:
            wires = list(self._wires(arguments.pop("samples")))
            files = [wire for wire in wires if isinstance(wire, bytes)]
            body = as_form(files, arguments) if files else as_json({"samples": wires} | arguments)
        else:
            body = as_json(arguments)
        result = decode(verb.result, self._connection.ask("POST", path, body))
        if isinstance(result, Answer) and self.task == "rank":  # JSON's keys can only be text
            return replace(result, scores={label == "true": score for label, score in result.scores.items()})
        return result

    def _wires(self, samples: object) -> Iterator[Wire]:
        kind = kind_named(self.kind)
        for index, sample in enumerate(check_samples(samples, 0, limits.ANSWERS)):
            try:
                yield kind.to_wire(sample)
            except InputError as error:
                raise InputError(f"The sample at index {index}: {error}") from error

    def _status(self, data: Any) -> Status:
        status = decode(Status, data)
        self._fixed = status.kind, status.task
        return status

    def _url(self, route: str, **query: object) -> str:
        return f"{self._path}/{route}?{urlencode(query)}".removesuffix("?")

    def _upload(self, route: str, path: AnyPath, **query: object) -> Any:
        from edge_cl.store.files import check_path, side_file

        source = check_path(path)
        if side_file(source, "-wal").exists():
            raise StateError(f"{source.name} is a learner that is open or was not closed. Use a backup of it.")
        try:
            with source.open("rb") as file:
                return self._connection.ask("POST", self._url(route, **query), as_file(file))
        except OSError as error:
            raise InputError(f"Cannot read {source}: {error.strerror}. Check the path.") from None
