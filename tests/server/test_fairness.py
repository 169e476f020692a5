"""What one client or learner is slow about holds up no other."""

import asyncio
import threading
from contextlib import ExitStack

import pytest

from edge_cl import limits
from edge_cl.home import Home
from edge_cl.server.memory import Uploads
from edge_cl.server.service import Service
from tests.server.support import connect, ok
from tests.servers import PATIENCE


def padded(size):
    return b'{"vector": [1, 0]' + b" " * (size - 18) + b"}"


@pytest.mark.parametrize("declared", [True, False])
def test_slow_uploads_keep_no_other_waiting(server, http, create, declared):
    path, body = create(), padded(9 * 2**20)
    begun, rest = body[:300_000], body[300_000:]
    length = f"Content-Length: {len(body)}"
    if not declared:
        length, begun, rest = "Transfer-Encoding: chunked", *(b"%x\r\n%b\r\n" % (len(x), x) for x in (begun, rest))
        rest += b"0\r\n\r\n"
    with ExitStack() as stack:
        phones = [stack.enter_context(connect(server.url)) for _ in range(4)]
        for phone in phones:
            phone.sendall(f"POST {path}/predict HTTP/1.1\r\nHost: localhost\r\n{length}\r\n\r\n".encode() + begun)
        ok(http.post(f"{path}/predict", content=body))
        # Had that waited for them, they would have been refused as stalled.
        phones[0].sendall(rest)
        assert phones[0].recv(12) == b"HTTP/1.1 200"


def test_bodies_wait_only_when_the_shared_room_and_the_place_beyond_it_are_taken():
    async def waits(step):
        task = asyncio.ensure_future(step)
        await asyncio.sleep(0)
        return None if task.done() else task

    async def scenario():
        uploads, room = Uploads(), limits.UPLOAD_BYTES_AT_ONCE
        with uploads.request() as second, uploads.request() as third, uploads.request() as small:
            with uploads.request() as huge:
                assert not await waits(huge(room))
                assert not await waits(huge(limits.BODY_BYTES))
                assert not await waits(second(room))
                assert not await waits(small(100_000))
                waiting = await waits(third(2**20))
                assert waiting
            await asyncio.wait_for(waiting, PATIENCE)

    asyncio.run(scenario())


def test_imports_with_a_delete_and_many_requests_behind_them_hold_up_no_other_learner(home):
    Home(home).create()
    service, finish, begun = Service(Home(home)), threading.Event(), threading.Semaphore(0)
    for name in "ab":
        service.pool.create(name, {"backbone": "embedding"})

    def stuck(learner):
        begun.release()
        finish.wait(PATIENCE)
        return learner.labels

    async def scenario():
        behind = [service.call("a", stuck, slow=True) for _ in range(20)]
        behind += [service.call("a", stuck) for _ in range(20)]
        behind += [service.run(service.pool.delete, "a", learner="a", slow=True)]
        waiting = asyncio.gather(*behind)
        await asyncio.to_thread(lambda: [begun.acquire(timeout=PATIENCE) for _ in range(4)])
        await service.call("b", lambda learner: learner.learn([1, 0], "x"))
        await service.call("b", lambda learner: learner.learn_many([([1, 0], "x")]), slow=True)
        assert {name: it.lessons for name, it in (await service.run(service.pool.survey)).items()} == {"a": 0, "b": 2}
        assert not begun.acquire(blocking=False)
        finish.set()
        await asyncio.gather(waiting, return_exceptions=True)

    try:
        asyncio.run(scenario())
    finally:
        finish.set()
        service.close()
