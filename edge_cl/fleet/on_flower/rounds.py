"""A round, as Flower's two apps: the hub gathers, combines and hands back; a board shares, and merges."""

import json
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from flwr.app import ArrayRecord, ConfigRecord, Context, Message, RecordDict
from flwr.clientapp import ClientApp
from flwr.serverapp import Grid, ServerApp

from .common import folder, given

Report = dict[str, Any]


def run_round(grid: Grid, context: Context) -> None:
    """Leave a report on each node that was asked, for `control` to pick up."""
    timeout = float(context.run_config["timeout"])

    def ask(nodes: Iterable[int], kind: str, file: Path | None = None) -> dict[int, RecordDict]:
        content = _content({}, file)
        messages = [Message(content, node, kind, ttl=timeout) for node in nodes]
        replies = grid.send_and_receive(messages, timeout=timeout) if messages else []
        return {reply.metadata.src_node_id: reply.content for reply in replies if reply.has_content()}

    online = list(grid.get_node_ids())
    reports: dict[int, Report] = {node: {"problem": "It did not answer."} for node in online}
    with TemporaryDirectory(dir=folder()) as name:
        shares, combined = Path(name, "shares"), Path(name, "combined")
        shares.mkdir()
        for node, content in ask(online, "query").items():
            reports[node] = _report(content)
            if "file" in content:
                _save(content, shares / str(node))
        sharers = [int(path.name) for path in shares.iterdir()]
        outcome = _edge_cl("fleet", "combine", shares, combined) if sharers else {}
        for node in sharers:
            reports[node] = outcome if "problem" in outcome else outcome[str(node)]
        takers = [node for node in sharers if not reports[node]["problem"]]
        replies = ask(takers, "train", combined) if takers else {}
        for node in takers:
            silent = {"problem": "It shared, but did not answer after that."}
            reports[node] = reports[node] | (_report(replies[node]) if node in replies else silent)
    (folder() / f"{context.run_id}.json").write_text(json.dumps(reports))


def share(message: Message, context: Context) -> Message:
    with TemporaryDirectory(dir=folder()) as name:
        file = Path(name, "shared")
        report = _on_learner(context, "share", file)
        return Message(_content(report) if "problem" in report else _content({}, file), reply_to=message)


def take(message: Message, context: Context) -> Message:
    with TemporaryDirectory(dir=folder()) as name:
        file = Path(name, "combined")
        _save(message.content, file)
        report = _on_learner(context, "merge", file, "--cautious")
    return Message(_content(report if "problem" in report else {"merged": report}), reply_to=message)


def _on_learner(context: Context, verb: str, *arguments: str | Path) -> Report:
    learner = str(context.run_config["learner"])
    if learner not in given()["learners"]:
        return {"problem": "It does not share this learner."}
    return _edge_cl(verb, learner, *arguments)


def _edge_cl(*arguments: str | Path) -> Report:
    """The command goes through the board's server if one is running."""
    done = subprocess.run([*given()["command"], *arguments, "--json"], capture_output=True, text=True, check=False)
    sys.stderr.write(done.stderr)
    result = json.loads(done.stdout or '{"message": "edge-cl failed. The log there says why."}')
    return {"problem": result["message"]} if done.returncode else result


def _content(report: Report, file: Path | None = None) -> RecordDict:
    content = RecordDict({"report": ConfigRecord({"json": json.dumps(report)})})
    if file:
        content["file"] = ArrayRecord([np.fromfile(file, np.uint8)])
    return content


def _report(content: RecordDict) -> Report:
    return json.loads(str(content.config_records["report"]["json"]))


def _save(content: RecordDict, file: Path) -> None:
    content.array_records["file"].to_numpy_ndarrays()[0].tofile(file)


hub, board = ServerApp(), ClientApp()
hub.main()(run_round)
board.query()(share)
board.train()(take)
