"""A learner's verbs, over HTTP."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self
from urllib.parse import quote as percent_encode

import numpy as np

from edge_cl import limits
from edge_cl.client.connection import Connection, decode
from edge_cl.client.encoding import as_file, as_form, as_json, encode_sample
from edge_cl.client.upload import Upload
from edge_cl.errors import InputError, StateError
from edge_cl.home import check_name
from edge_cl.inputs.batches import check_pair, check_samples, each
from edge_cl.inputs.labels import check_id, check_label, check_label_name
from edge_cl.results import Answer, Event, Imported, Lesson, Ranked, Skipped, Snapshot, Status, Unlearned
from edge_cl.settings import check_settings
from edge_cl.store.files import check_path, replacing_backup, side_file
from edge_cl.types import Kind, Label, Sample, Task, Vector


class Client:
    """The learner `name` on the server at `url`, with the verbs, results and errors of `Learner`.

    Settings create the learner, or change it, as they do there. Without any, nothing is sent until a verb is called.
    `certificate` is the PEM file of a server whose certificate is self-signed. Threads may share a client.
    It remembers the learner's kind and task, so make a new one if someone else has replaced the learner.
    """

    def __init__(
        self,
        url: str,
        name: str,
        token: str | None = None,
        *,
        certificate: str | os.PathLike[str] | None = None,
        **settings: Any,
    ) -> None:
        self.name = check_name(name)
        self._path = f"/v1/learners/{percent_encode(self.name)}"
        settings = _sendable(settings)
        self._connection = Connection(url, token, certificate)
        self._fixed: tuple[Kind, Task] | None = None
        if settings:
            try:
                self._status(self._connection.ask("PUT", self._path, **as_json(settings)))
            except BaseException:
                self.close()
                raise

    def __repr__(self) -> str:
        return f"Client({str(self._connection.url)!r}, {self.name!r})"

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
        return self._get("/labels")

    @property
    def snapshots(self) -> dict[str, Snapshot]:
        """The snapshots, by name."""
        return decode(dict[str, Snapshot], self._get("/snapshots"))

    def learn(self, sample: Sample, label: Label, id: str | int | None = None) -> Lesson:
        """Teach one sample. With an `id`, sending it again is harmless."""
        label, lesson_id = check_label(label, self.task), None if id is None else check_id(id)
        return decode(Lesson, self._post_sample("learn", sample, label=label, id=lesson_id))

    def learn_many(self, lessons: Iterable[tuple[Sample, Label]], snapshot: bool = True) -> Imported:
        """Teach (sample, label) pairs in order, a batch a request. Bad ones are listed and the rest are taught."""
        upload = Upload(self._connection, f"{self._path}/learn_many", bool(snapshot))
        kind, task = self.kind, self.task
        try:
            for index, pair in enumerate(each(lessons, "(sample, label) pairs")):
                try:
                    sample, label = check_pair(pair)
                    label = check_label(label, task)
                    encoded = encode_sample(sample, kind)
                except InputError as error:
                    upload.progress.skipped.append(Skipped(index, str(error)))
                else:
                    upload.add(index, encoded, label)
        finally:  # what was read before an interruption is kept
            upload.send()
        return upload.progress.result()

    def predict(self, sample: Sample, remember: bool = True) -> Answer:
        """Say what the learner makes of a sample."""
        answer = decode(Answer, self._post_sample("predict", sample, remember=bool(remember)))
        if self.task == "rank":  # JSON's keys can only be text
            return replace(answer, scores={label == "true": score for label, score in answer.scores.items()})
        return answer

    def feedback(self, id: str, label: Label) -> Lesson:
        """Label an earlier answer by its id."""
        return decode(Lesson, self._post("feedback", id=id, label=label))

    def rank(self, samples: Iterable[Sample]) -> list[Ranked]:
        """Order candidates, best first."""
        return decode(list[Ranked], self._post_samples("rank", check_samples(samples, 0, limits.ANSWERS)))

    def embed(self, sample: Sample) -> Vector:
        """The sample's embedding."""
        return np.array(self._post_sample("embed", sample), np.float64 if self.kind == "row" else np.float32)

    def status(self) -> Status:
        """The settings, and how the learner is doing. A model folder or device file is given by its name alone."""
        return self._status(self._get(""))

    def history(self, limit: int | None = None) -> list[Event]:
        """The audit trail, oldest first."""
        return decode(list[Event], self._post("history", limit=limit))

    def configure(self, **settings: Any) -> None:
        """Change the settings that are not fixed at creation."""
        self._post("configure", **_sendable(settings))

    def undo(self, steps: int = 1) -> list[Event]:
        """Take back the latest changes, and list them."""
        return decode(list[Event], self._post("undo", steps=steps))

    def retract(self, id: str | int) -> Event:
        """Take back one lesson."""
        return decode(Event, self._post("retract", id=id))

    def snapshot(self, name: str | None = None) -> Snapshot:
        """Keep the present state to roll back to."""
        return decode(Snapshot, self._post("snapshot", name=name))

    def rollback(self, name: str) -> Snapshot:
        """Return to a snapshot, and give one of the state that was replaced."""
        return decode(Snapshot, self._post("rollback", name=name))

    def delete_snapshot(self, name: str) -> None:
        """Remove a snapshot."""
        self._post("delete_snapshot", name=name)

    def resume(self) -> None:
        """Answer a drift alarm by accepting the change."""
        self._post("resume")

    def rename(self, old: str, new: str) -> None:
        """Give a label another name."""
        self._post("rename", old=old, new=new)

    def protect(self, label: str) -> None:
        """Stop a label from decaying, and refuse lessons that contradict it."""
        self._post("protect", label=label)

    def unprotect(self, label: str) -> None:
        """Let a protected label change again."""
        self._post("unprotect", label=label)

    def forget(self, label: str) -> None:
        """Erase a label, for good."""
        self._post("forget", label=label)

    def unlearn(self, samples: Iterable[Sample], label: str) -> Unlearned:
        """Stop samples like these from getting the label."""
        samples = check_samples(samples, 1, limits.UNLEARN_SAMPLES)
        return decode(Unlearned, self._post_samples("unlearn", samples, label=check_label_name(label)))

    def backup(self, path: str | os.PathLike[str]) -> None:
        """Download the learner to a file on this machine, which appears whole or not at all."""
        with (
            replacing_backup(check_path(path)) as draft,
            self._connection.stream("GET", f"{self._path}/backup") as response,
            draft.open("wb") as file,
        ):
            file.writelines(response.iter_bytes())

    def restore(self, backup: str | os.PathLike[str], replace: bool = False) -> None:
        """Upload a backup, which becomes the learner of this name."""
        source = check_path(backup)
        if side_file(source, "-wal").exists():
            raise StateError(f"{source.name} is a learner that is open or was not closed. Restore from a backup of it.")
        try:
            with source.open("rb") as file:
                self._status(self._send("restore", as_file(file, replace=bool(replace))))
        except OSError as error:
            raise InputError(f"Cannot read the backup {source}: {error.strerror}. Check the path.") from None

    def delete(self) -> None:
        """Remove the learner from the server, for good."""
        self._connection.ask("DELETE", self._path)
        self._fixed = None

    def close(self) -> None:
        """Close the connection. The learner stays on the server."""
        self._connection.close()

    def _status(self, data: Any) -> Status:
        status = decode(Status, data)
        self._fixed = status.kind, status.task
        return status

    def _get(self, suffix: str) -> Any:
        return self._connection.ask("GET", self._path + suffix)

    def _send(self, verb: str, content: dict[str, Any]) -> Any:
        return self._connection.ask("POST", f"{self._path}/{verb}", **content)

    def _post(self, verb: str, /, **arguments: Any) -> Any:
        return self._send(verb, as_json(arguments))

    def _post_sample(self, verb: str, sample: Sample, **arguments: Any) -> Any:
        encoded = encode_sample(sample, self.kind)
        if isinstance(encoded, bytes):
            return self._send(verb, as_file(encoded, **arguments))
        return self._post(verb, **encoded, **arguments)

    def _post_samples(self, verb: str, samples: list[Sample], **arguments: Any) -> Any:
        encoded: list[Any] = []
        for index, sample in enumerate(samples):
            try:
                encoded.append(encode_sample(sample, self.kind))
            except InputError as error:
                raise InputError(f"The sample at index {index}: {error}") from error
        if encoded and isinstance(encoded[0], bytes):
            return self._send(verb, as_form(encoded, list(arguments.items())))
        return self._post(verb, samples=encoded, **arguments)


def _sendable(settings: dict[str, Any]) -> dict[str, Any]:
    """The check turns an automatic threshold into None, which the server would take for a setting left out."""
    return {name: "auto" if value is None else value for name, value in check_settings(settings).items()}
