"""The page teaches and takes back what the user meant, once: with slow and lost replies, and with others at work."""

import pytest

from tests.browser.driving import expect

pytestmark = pytest.mark.browser

LEAK, MILK = "The kitchen is flooding!", "We are out of milk."


@pytest.fixture
def notes(learner):
    return learner("notes", backbone="minilm", keep_samples=True)


def teach_two(app):
    app.open("#/teach/notes")
    app.name_labels("urgent", "later")
    app.type_and_teach("later", MILK)
    app.type_and_teach("urgent", LEAK)


def taught(notes):
    return [(notes.sample(lesson.id).content.decode(), lesson.label) for lesson in reversed(notes.lessons())]


def names(app):
    expect(app.page.get_by_label("Label name").first).to_be_visible()
    return [field.input_value() for field in app.page.get_by_label("Label name").all()]


def test_ctrl_z_undoes_typing_while_there_is_some_and_then_lessons_but_never_a_name(app, notes):
    app.open("#/teach/notes")
    for field, name in zip(range(2), ("urgent", "later"), strict=True):
        app.page.get_by_label("Label name").nth(field).press_sequentially(name)
        app.page.keyboard.press("Enter")
    app.type_and_teach("later", MILK)
    app.type_and_teach("urgent", LEAK)
    sentence = app.page.get_by_label("Your sentence")
    sentence.press_sequentially("x")
    app.page.keyboard.press("Control+z")
    expect(sentence).to_have_value(LEAK)

    app.page.keyboard.press("Control+z")
    expect(app.news).to_have_text("Took back 1 lesson of “urgent”.")
    app.page.locator(".verdict").click()
    app.page.keyboard.press("Control+z")
    expect(app.news).to_have_text("Took back 1 lesson of “later”.")
    app.page.locator(".verdict").click()
    assert names(app) == ["urgent", "later"]
    assert "rename" not in {event.kind for event in notes.history()}


def test_a_correction_is_about_the_sentence_in_the_box_and_counts_once(app, notes):
    teach_two(app)
    expect(app.verdict).to_have_text("urgent")
    held = app.hold_back("**/predict")
    app.page.get_by_label("Your sentence").fill("Buy stamps.")
    held()
    app.double_tap(app.correction("later"))
    expect(app.news).to_have_text("Taught 1 lesson of “later”.")
    app.correct("later")
    expect(app.news).to_have_text("It has had that lesson already.")
    assert taught(notes) == [(MILK, "later"), (LEAK, "urgent"), ("Buy stamps.", "later")]


def test_a_second_correction_replaces_the_first_even_if_the_reply_to_that_was_lost(app, notes):
    teach_two(app)
    app.page.get_by_label("Your sentence").fill("Buy stamps.")
    app.lose_reply("**/learn")
    app.correct("urgent")
    expect(app.problem).to_contain_text("The device does not answer.")
    app.correct("later")
    expect(app.news).to_have_text("Changed that lesson to “later”.")
    assert taught(notes) == [(MILK, "later"), (LEAK, "urgent"), ("Buy stamps.", "later")]


def test_a_lesson_whose_reply_is_lost_counts_once(app, notes):
    teach_two(app)
    app.page.get_by_label("Your sentence").fill("Buy stamps.")
    app.lose_reply("**/learn")
    app.button("Teach “later”").click()
    expect(app.problem).to_contain_text("The device does not answer.")
    app.button("Teach “later”").click()
    expect(app.news).to_have_text("Taught 1 lesson of “later”.")
    assert notes.status().lessons == 3


def test_undo_and_redo_take_only_the_step_that_they_named(app, notes):
    app.hear_no_events()
    teach_two(app)
    place = app.undo_button.bounding_box()
    app.double_tap(app.undo_button)
    expect(app.news).to_have_text("Took back 1 lesson of “urgent”.")
    assert app.undo_button.bounding_box() == place
    app.page.reload()
    app.redo("1 lesson of “urgent”")
    assert notes.labels == {"later": 1, "urgent": 1}

    app.lose_reply("**/undo")
    app.undo("1 lesson of “urgent”")
    app.page.keyboard.press("Control+Shift+z")
    expect(app.news).to_have_text("Brought back 1 lesson of “urgent”.")

    # The request itself is lost, and another lesson follows.
    app.page.route("**/undo", lambda route: route.abort(), times=1)
    app.undo_button.click()
    expect(app.problem).to_contain_text("The device does not answer.")
    app.type_and_teach("later", "Buy stamps.")
    app.undo("1 lesson of “later”")
    assert taught(notes) == [(MILK, "later"), (LEAK, "urgent")]

    # Someone else teaches while the request is on its way.
    held = app.hold_back("**/undo")
    app.undo_button.click()
    (slow,) = held()
    notes.learn("Fire!", "urgent")
    slow.continue_()
    expect(app.problem).to_contain_text("changed elsewhere meanwhile, so nothing was done")
    assert notes.labels == {"later": 1, "urgent": 2}


def test_a_lesson_that_was_removed_elsewhere_is_news_again(app, notes):
    teach_two(app)
    notes.retract(notes.lessons(limit=1)[0].id)
    expect(app.row("urgent")).to_have_count(0)
    notes.learn("Fire!", "urgent")
    app.page.evaluate("document.getElementById('news').replaceChildren()")
    app.button("Teach “urgent”").click()
    expect(app.news).to_have_text("Taught 1 lesson of “urgent”.")
    assert notes.labels == {"later": 1, "urgent": 2}


def test_making_reteaching_and_deleting_can_be_pressed_again_after_a_lost_reply(app, learner):
    def repeat(place, button):
        expect(place.get_by_role("alert")).to_contain_text("The device does not answer.")
        place.get_by_role("button", name=button).click()

    app.lose_reply("**/v1/learners/notes")
    app.create("Text", "notes", keep=True)
    repeat(app.page.locator("form"), "Start teaching")
    expect(app.verdict).to_have_text("Nothing learned yet")

    learner("notes").learn(MILK, "later")
    app.open("#/inside/notes")
    app.button("Teach a new learner from the copies").click()
    app.lose_reply("**/reteach")
    app.button("Teach it").click()
    repeat(app.dialog, "Teach it")
    expect(app.page.locator(".title")).to_contain_text("notes-21 lesson")

    app.button("Delete this learner").click()
    expect(app.dialog).not_to_contain_text("watch")
    app.page.route(
        "**/v1/learners/notes-2",
        lambda route: (route.fetch(), route.abort()) if route.request.method == "DELETE" else route.continue_(),
    )
    app.button("Delete it").click()
    expect(app.dialog.get_by_role("alert")).to_contain_text("The device does not answer.")
    app.page.unroute_all()
    app.confirm("Delete it")
    expect(app.page.get_by_role("heading", level=1)).to_have_text("notes")


def test_a_question_that_waits_for_the_server_is_put_once_and_only_in_its_view(app, notes):
    notes.snapshot("empty")
    notes.learn(MILK, "later")
    app.open("#/inside/notes")
    held = app.hold_back("**/preview_rollback")

    def answer(requests):
        while len(held()) < requests:
            app.page.wait_for_timeout(50)
        while routes:
            with app.page.expect_event("requestfinished", lambda request: "preview_rollback" in request.url):
                routes.pop().continue_()
        app.page.wait_for_timeout(300)

    app.button("Go back to “empty”").dblclick()
    routes = held()
    answer(2)
    expect(app.page.locator("dialog")).to_have_count(1)
    app.confirm("Cancel")

    app.button("Go back to “empty”").click()
    app.page.get_by_role("link", name="Teach").click()
    expect(app.row("later")).to_be_visible()
    answer(1)
    assert app.page.locator("dialog").count() == 0


def test_undo_asks_before_it_takes_anothers_lesson(server, app, visit, notes):
    app.open("#/teach/notes")
    app.name_labels("urgent")
    app.type_and_teach("urgent", LEAK)
    other = visit(server.url)
    other.open("#/teach/notes")
    other.type_and_teach("urgent", "Fire!")

    expect(app.row("urgent")).to_contain_text("2 lessons")
    app.undo("1 lesson of “urgent”", asks=True)
    assert taught(notes) == [(LEAK, "urgent")]
    other.redo("1 lesson of “urgent”")
    assert taught(notes) == [(LEAK, "urgent"), ("Fire!", "urgent")]


def test_a_new_learner_that_is_cancelled_on_its_way_is_not_left_behind(app, notes):
    notes.learn(MILK, "later")
    app.open("#/inside/notes")
    held = app.hold_back("**/reteach")
    app.button("Teach a new learner from the copies").click()
    app.button("Teach it").click()
    (slow,) = held()
    app.confirm("Cancel")
    with app.page.expect_response(lambda response: response.request.method == "DELETE"):
        slow.continue_()
    assert [each["name"] for each in app.page.request.get(f"{app.url}/v1/learners").json()] == ["notes"]
    assert app.page.url.endswith("#/inside/notes")


def test_labels_keep_their_order_and_a_forgotten_one_leaves_every_tab(server, app, visit, notes):
    teach_two(app)
    app.page.reload()
    assert names(app) == ["urgent", "later"]

    second = visit(server.url, beside=app)
    second.open("#/inside/notes")
    second.button("Forget “later”").click()
    second.confirm("Forget it")
    expect(app.row("later")).to_have_count(0)
    app.type_and_teach("urgent", "Fire!")
    for tab in (app, second):
        tab.open("#/teach/notes")
        tab.page.reload()
        assert names(tab) == ["urgent", ""]
        assert "later" not in tab.page.evaluate("JSON.stringify([localStorage, sessionStorage])")
