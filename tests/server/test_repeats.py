"""A request with an Idempotency-Key is carried out once."""

import resource
from concurrent.futures import ThreadPoolExecutor

from tests.server.support import ok, refused


def keyed(key):
    return {"headers": {"Idempotency-Key": key}}


def test_a_repeat_gets_the_first_answer_and_changes_nothing(http, create):
    path = create()
    with ThreadPoolExecutor(4) as threads:
        taps = threads.map(lambda _: ok(http.post(f"{path}/learn?label=a", json=[1, 0], **keyed("tap"))), range(4))
        assert len({lesson["id"] for lesson in taps}) == 1
    for key in ("second", "third"):
        ok(http.post(f"{path}/learn?label=a", json=[1, 0], **keyed(key)))
    first, again = (http.post(f"{path}/undo", **keyed("undo")) for _ in range(2))
    assert (again.content, again.headers["Cache-Control"]) == (first.content, "no-store")
    assert ok(http.get(f"{path}/labels")) == {"a": 2}


def test_a_refused_request_can_be_tried_again_and_a_key_belongs_to_its_address(http, create):
    one, other = create(), create(suffix="-other")
    refused(http.post(f"{one}/protect?label=a", **keyed("key")), 404, "NotFoundError")
    for path in (one, other):
        ok(http.post(f"{path}/learn?label=a", json=[1, 0], **keyed("key")))
        ok(http.post(f"{path}/protect?label=a", **keyed("key")))
        assert ok(http.get(path, **keyed("key")))["protected"] == ["a"]


def test_a_key_with_another_body_is_refused_but_a_form_with_another_boundary_is_a_repeat(http, create):
    path = create()

    def teach(vector, boundary):
        part = f'--{boundary}\r\nContent-Disposition: form-data; name="vector"\r\n\r\n{vector}\r\n--{boundary}--\r\n'
        pieces = (part[start : start + 5].encode() for start in range(0, len(part), 5))
        headers = {"Idempotency-Key": "key", "Content-Type": f"multipart/form-data; boundary={boundary}"}
        return http.post(f"{path}/learn?label=a", content=pieces, headers=headers)

    first = ok(teach([1, 0], "first-try"))
    assert "another body" in refused(teach([0, 1], "first-try"), 422)
    assert ok(teach([1, 0], "the-second-try")) == first
    assert ok(http.get(f"{path}/labels")) == {"a": 1}


def test_an_import_that_a_full_disk_cut_short_goes_on_where_it_stopped(server, http, create):
    path = create()
    lessons = [{"vector": [1, step, *[0] * 500] if step % 90 else [], "label": "a"} for step in range(200)]

    def send(lessons):
        return http.post(f"{path}/learn_many", json={"lessons": lessons}, **keyed("key"))

    room = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (400_000, -1))
    try:
        assert 0 < send(lessons).json()["imported"]["lessons"] < 197
    finally:
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, room)
    assert send(lessons[1:]).status_code == 422
    imported = ok(send(lessons))
    assert (imported["lessons"], [item["index"] for item in imported["skipped"]]) == (197, [0, 90, 180])
    assert (ok(send(lessons)), ok(http.get(f"{path}/labels"))) == (imported, {"a": 197})
    assert len(ok(http.post(f"{path}/undo", json={"group": imported["group"]}))) == 197
