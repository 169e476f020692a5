"""cli.md, http.md and the guides: lines as they are typed."""

import json
import shutil
from pathlib import Path

import pytest

from tests.servers import serve
from tests.support import require

pytestmark = pytest.mark.slow


def test_photos(shell):
    taught = shell("edge-cl learn bins photos/ --json")
    assert (taught["lessons"], taught["skipped"], taught["alarms"]) == (6, [], [])
    assert shell("edge-cl learn bins open.jpg --label open --id one --json")["id"] == "one"
    answers = shell("edge-cl predict bins now.jpg closed.jpg --json")
    assert [(answer["origin"], answer["best"]) for answer in answers] == [("now.jpg", "open"), ("closed.jpg", "closed")]
    shell(f"edge-cl feedback bins {answers[1]['id']} closed")
    assert shell("edge-cl evaluate bins photos/ --json")["accuracy"] == 1
    shell("edge-cl undo bins")
    shell("edge-cl retract bins one")
    assert shell("edge-cl status bins --json")["labels"] == {"closed": 3, "open": 3}
    assert shell(f"edge-cl rollback bins {taught['snapshot']} --json")["lessons"] == 6
    assert shell("edge-cl status bins --json")["lessons"] == 0


def test_text_and_a_feed(shell):
    Path("train.csv").write_text("text,intent\nWhere is my card?,card\nMy card is lost,card\nSend ten euros,pay\n")
    shell("edge-cl learn intents train.csv")
    assert shell('edge-cl predict intents --text "where is my card?" --no-remember --json')[0]["best"] == "card"

    Path("headlines.txt").write_text("Rain is coming\nThe home team wins the cup\nShares fall\n")
    shell("edge-cl create news --backbone minilm --task rank")
    ranked = shell("edge-cl rank news headlines.txt --top 2 --json")
    assert [one["index"] for one in ranked] == [0, 1]
    shell(f"edge-cl feedback news {ranked[1]['id']} like")
    assert shell("edge-cl rank news headlines.txt --json")[0]["index"] == 1


def test_tables_and_pipes(shell):
    rows = [f"2026-01-01 10:{n // 60:02}:{n % 60:02};{n * 7 % 20},5;on;{n * 7 % 20 * 2}" for n in range(200)]
    Path("readings.csv").write_text("\r\n".join(["time;wärme;fan;gas", *rows]), encoding="cp1252")
    shell("cat readings.csv | edge-cl learn gas --task regress")
    assert shell("edge-cl predict gas --row wärme=10.5,fan=on --json")[0]["value"] == pytest.approx(20, abs=4)
    options = "--separator ';' --decimal , --encoding cp1252 --header-line 1 --label-column gas --ignore-column fan"
    compared = shell(f"edge-cl compare readings.csv --task regress {options} --report report.html --json")
    assert compared["samples"] == 200
    assert Path("report.html").exists()


def test_managing(shell):
    lessons = [{"vector": [n % 2, 1 - n % 2, n / 100], "label": "ne"[n % 2]} for n in range(8)]
    Path("a.jsonl").write_text(
        "".join(json.dumps(lesson) + "\n" for lesson in [*lessons, {"vector": [], "label": "e"}])
    )
    shell("edge-cl learn a a.jsonl --max-decay 0.1 --head-option slots=256 --strict", status=5)
    assert shell("echo '{\"vector\": [1, 0, 0]}' | edge-cl predict a --jsonl")["best"] == "e"
    assert shell("edge-cl embed a --vector 0,2,0 --json")[0]["embedding"] == [0, 1, 0]
    assert shell("edge-cl configure a --on-drift hold --unknown-threshold auto --json")["on_drift"] == "hold"
    for line in ["snapshot a good", "rename a e east", "protect a east", "unprotect a east", "undo a 2", "resume a"]:
        shell(f"edge-cl {line}")
    assert shell("edge-cl unlearn a --vector 0,1,0 --label n --json")["removed"] > 0
    assert "good" in [snapshot["name"] for snapshot in shell("edge-cl snapshots a --json")]
    for line in ["delete-snapshot a good", "backup a a.backup", "forget a n --yes", "restore b a.backup --home other"]:
        shell(f"edge-cl {line}")
    assert [(one["name"], one["labels"]) for one in shell("edge-cl list --json")] == [("a", {"east": 4})]
    assert shell("edge-cl history b --limit 0 --home other --json")[-1]["time"] > 0
    shell("edge-cl predict a --vector 1,0", status=1)
    shell("edge-cl predict", status=2)
    shell("edge-cl delete a --yes")
    assert shell("edge-cl status a --json", status=3)["error"] == "NotFoundError"


def test_curl(shell, home):
    require(shutil.which("curl"), "needs curl")
    with serve(home, env={"EDGE_CL_TOKEN": "secret"}) as server:

        def curl(path, options="", token="secret"):
            return shell(f"curl -s --noproxy '*' -H 'Authorization: Bearer {token}' '{server.url}{path}' {options}")

        def learner(path, options=""):
            return curl(f"/v1/learners/{path}", options)

        assert curl("/healthz", token="").items() >= {"status": "ok", "token_required": True}.items()
        assert curl("/v1/learners", "-o /dev/null -w '%{http_code}'", token="wrong") == 401
        assert {"name", "kind", "default", "cached", "download"} <= curl("/v1/backbones")[0].keys()

        create = """-X PUT --json '{"backbone": "dinov2-small"}' -o /dev/null -w '%{http_code}'"""
        assert [learner("door", create) for _ in range(2)] == [201, 200]
        assert learner("door/learn?label=tür", "--data-binary @open.jpg")["repeated"] is False
        learner("door/learn", "-F file=@closed.jpg -F label=closed -F id=two")
        pairs = "-F file=@photos/open/1.png -F label=tür -F file=@photos/closed/1.png -F label=closed"
        assert learner("door/learn_many", pairs)["lessons"] == 2
        answer = learner("door/predict", "-F file=@now.jpg")
        assert answer["best"] == "tür"
        learner("door/feedback", f"-d id={answer['id']} -d label=closed")
        assert [event["label"] for event in learner("door/undo", "-X POST")] == ["closed"]
        assert learner("door/retract?id=two", "-X POST")["id"] == "two"
        assert learner("door/rename", """--json '{"old": "tür", "new": "open"}'""") == {}
        assert learner("door/labels") == {"open": 2, "closed": 1}
        assert shell("edge-cl predict door now.jpg --json")[0]["best"] == "open"
        assert len(learner("door/embed", "--data-binary @now.jpg")) == 384
        assert learner("door/history?limit=1")[0]["kind"] == "rename"
        learner("door/snapshot", "-d name=good")
        assert learner("door/snapshots")["good"]["lessons"] == 3
        learner("door/backup", "-o door.backup")
        assert learner("copy/restore?replace=true", "--data-binary @door.backup")["lessons"] == 3
        assert learner("copy", "-X DELETE") == {}

        learner("mail", """-X PUT --json '{"backbone": "minilm", "task": "rank"}'""")
        learner("mail/learn?label=true", "-H 'Content-Type: text/plain' --data-binary 'The home team wins'")
        learner("mail/learn", """--json '{"text": "Shares fall", "label": false}'""")
        ranked = learner("mail/rank", """--json '{"samples": ["Shares fall again", {"text": "The team wins"}]}'""")
        assert [one["index"] for one in ranked] == [1, 0]
        assert learner("mail/predict", """--json '{"text": "Shares fall"}'""")["scores"].keys() == {"true", "false"}

        learner("heat", """-X PUT --json '{"backbone": "table"}'""")
        rows = [{"row": {"heat": 20 + 40 * (n % 2) + n}, "label": ("cold", "hot")[n % 2]} for n in range(8)]
        assert (
            learner("heat/learn_many", f"--json '{json.dumps({'lessons': rows, 'snapshot': False})}'")["lessons"] == 8
        )
        assert learner("heat/predict", """--json '{"row": {"heat": 63}, "remember": false}'""")["best"] == "hot"
        assert learner("heat/configure", """--json '{"undo_depth": 5}'""") == {}

        listed = [(one["name"], one["kind"], one["lessons"]) for one in curl("/v1/learners")]
        assert listed == [("door", "picture", 3), ("heat", "row", 8), ("mail", "text", 2)]
        assert learner("bin")["error"] == "NotFoundError"
        assert learner("door/predict", "--data-binary @low.wav")["error"] == "InputError"
        assert 'edge_cl_learner_lessons{learner="heat"} 8' in curl("/metrics")
