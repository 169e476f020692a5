"""A dial is taught by typing and sliding, and read with its range."""

import re

import pytest

from tests.browser.driving import dial_readings, expect

pytestmark = pytest.mark.browser


def test_a_dial_is_typed_slid_read_and_relabelled(app, data, learner):
    readings = dial_readings(data)
    app.create("Camera", "meter", period="10")
    expect(app.button("Turn off the camera")).to_be_visible()
    meter, field = learner("meter"), app.page.get_by_label("The right number", exact=True)
    app.choose_files("Try a photo", readings[0][0])
    expect(app.page.get_by_label("The photo being tried")).to_be_visible()
    for typed, said in (("1,500", "Write 1500 or 1.500, whichever you mean."), ("low", "Give it a number")):
        field.fill(typed)
        field.press("Enter")
        expect(app.problem).to_contain_text(said)
    field.fill("7,5")
    field.press("Enter")
    expect(app.news).to_have_text("Taught 1 lesson of 7.5.")
    app.page.get_by_role("slider").fill("1.5")
    app.button("Teach").click()
    expect(app.news).to_have_text("Changed that lesson to 1.5.")
    assert [lesson.label for lesson in meter.lessons()] == [1.5]

    meter.learn_many(readings[1:40])
    expect(app.page.locator(".pad")).to_contain_text("40 lessons")
    frame, truth = next((frame, value) for frame, value in readings[40:] if 3 < value < 7)
    app.choose_files("Try a photo", frame)
    answer = meter.predict(frame)
    expect(app.verdict).to_have_text(re.compile(rf"^{answer.value:.0f}$|^{answer.value:.1f}$|^{answer.value:.2f}$"))
    shown = [float(each) for each in re.findall(r"\d+(?:\.\d+)?", app.page.locator(".verdict").inner_text())]
    assert shown == pytest.approx([answer.value, answer.low, answer.high], abs=(answer.high - answer.low) / 5)
    assert shown[0] == pytest.approx(truth, abs=1)
    expect(app.page.locator(".heat")).to_be_visible()
    app.page.set_viewport_size({"width": 320, "height": 640})
    assert app.cut_off() == []

    app.page.get_by_role("link", name="Lessons", exact=True).click()
    app.page.locator(".sample").get_by_role("checkbox").first.check()
    app.button("Relabel").click()
    app.dialog.get_by_label("The right number").fill("4.25")
    app.confirm("Relabel")
    assert [lesson.label for lesson in meter.lessons()].count(4.25) == 1
