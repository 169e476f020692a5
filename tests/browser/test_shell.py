"""What surrounds the views: the token, a first download, a server that has gone, and the API reference."""

import json
import re

import pytest

from tests.browser.driving import expect
from tests.servers import serve

pytestmark = pytest.mark.browser


def test_the_token_is_asked_for_once_and_a_lost_server_is_explained(visit, home):
    with serve(home, "--token", "s3cret+/=") as server:
        app = visit(server.url)
        app.open()
        app.page.get_by_label("Token").fill("guess")
        assert app.errors == []
        app.button("Unlock").click()
        expect(app.page.locator(".mistake")).to_contain_text("not this device's token")
        app.page.get_by_label("Token").fill("s3cret+/=")
        app.page.keyboard.press("Enter")
        expect(app.button("Start teaching")).to_be_visible()
        app.page.reload()
        expect(app.button("Start teaching")).to_be_visible()

        linked = visit(server.url)
        linked.allow_refusals()
        linked.open("#token=stale")
        expect(linked.page.locator(".mistake")).to_have_text("The token in that address is not this device's.")
        linked.open("#token=s3cret+/=")
        expect(linked.button("Start teaching")).to_be_visible()
        assert linked.page.url == f"{server.url}/"
        for mangled in ("s3cret…", "s3cre"):
            linked.open(f"#token={mangled}")
            expect(linked.page).to_have_url(f"{server.url}/")
            linked.page.reload()
            expect(linked.button("Start teaching")).to_be_visible()
        linked.page.close()
    app.button("Start teaching").click()
    expect(app.page.locator(".mistake")).to_contain_text("The device does not answer.")
    app.page.close()
    app.allow_refusals()


def test_a_first_download_shows_progress_and_then_its_failure(app):
    # The model is cached by now, so the server's side of a slow download is played here.
    event = {"type": "download", "backbone": "minilm", "stage": "Downloading", "done": 11e6, "total": 23e6}
    app.page.route("**/v1/events", lambda route: route.fulfill(body=f"data: {json.dumps(event)}\n\n"))
    held = app.hold_back("**/v1/learners/notes")
    app.create("Text", "notes")
    expect(app.page.locator(".download")).to_contain_text("11 of 23 MB")
    expect(app.button("Start teaching")).to_be_disabled()

    held()[0].fulfill(status=503, json={"error": "BackboneError", "message": "There is no network."})
    expect(app.page.locator(".mistake")).to_have_text("There is no network.")
    expect(app.button("Start teaching")).to_be_enabled()
    app.allow_refusals()


def test_the_page_works_below_a_prefix_and_tells_a_proxys_answers_from_the_devices(app, learner):
    learner("notes", backbone="minilm").learn("Eggs", "shopping")

    def proxy(route):
        inner = route.request.url.replace("/some/prefix", "").rstrip("/")
        return route.abort() if inner.endswith("/events") else route.fulfill(response=route.fetch(url=inner))

    app.allow_refusals()
    app.page.route("**/some/prefix{,/**}", proxy)
    app.open("some/prefix#/teach/notes")
    expect(app.row("shopping")).to_be_visible()
    assert app.page.url == f"{app.url}/some/prefix/#/teach/notes"
    # Before it had added the slash, the browser looked for its files one folder up.
    app.requests.clear()
    app.errors.clear()
    app.page.reload()
    app.type_and_teach("shopping", "Milk")
    assert all("/some/prefix/" in url for url in app.requests)

    for status, words in ((502, "does not answer"), (401, "no longer logged in"), (413, "more than the device takes")):
        app.page.route("**/learn", lambda route, _, status=status: route.fulfill(status=status, body="No"), times=1)
        app.button("Teach “shopping”").click()
        expect(app.problem).to_contain_text(words)
    app.page.unroute_all(behavior="ignoreErrors")


def test_halves_round_as_in_python(app):
    shares = [wins / 200 for wins in range(201)]
    app.open()
    shown = app.page.evaluate("shares => import('./page/js/words.js').then(({percent}) => shares.map(percent))", shares)
    assert shown == [f"{share:.0%}" for share in shares]


def test_the_reference_shows_every_route(app):
    schema = app.page.request.get(f"{app.url}/openapi.json").json()
    app.open("docs")
    paths = [path for path, methods in schema["paths"].items() for _ in methods]
    expect(app.page.locator(".path")).to_have_count(len(paths))
    assert sorted(app.page.locator(".path").all_text_contents()) == sorted(paths)

    learn = app.page.locator(".route", has=app.page.get_by_text(re.compile(r"learners/\{name\}/learn$")))
    learn.locator("summary").click()
    expect(learn.get_by_text("label", exact=True).first).to_be_visible()
    learn.get_by_role("link", name="Lesson", exact=True).click()
    expect(app.page.locator(":target")).to_contain_text("repeated")


def test_an_address_of_no_learner_opens_no_other(app, learner):
    learner("desk", backbone="dinov2-small")
    for view, noun in (("teach", "learner"), ("inside", "learner"), ("feed", "profile"), ("watch", "watch")):
        app.open(f"#/{view}/gone")
        expect(app.page.get_by_role("heading", level=1)).to_have_text(f"There is no {noun} “gone”")


def test_the_open_learner_is_in_sight_and_a_question_goes_with_its_view(server, visit, learner):
    for number in range(8):
        learner(f"sensor-{number}", backbone="embedding")
    app = visit(server.url, viewport={"width": 320, "height": 640})
    app.open("#/inside/sensor-0")
    app.page.get_by_role("link", name="sensor-7").click()
    app.page.reload()
    expect(app.page.get_by_role("link", name="sensor-7")).to_be_in_viewport(ratio=1)
    app.button("Delete this learner").click()
    expect(app.dialog).to_be_visible()
    app.page.go_back()
    expect(app.page.get_by_role("heading", level=1)).to_have_text("sensor-0")
    expect(app.dialog).to_have_count(0)
