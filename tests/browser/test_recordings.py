"""Long recordings: their spans are found, played and taught."""

import re

import numpy as np
import pytest
import soundfile

from tests.browser.driving import expect, sounds

pytestmark = pytest.mark.browser


def test_the_spans_of_a_long_sound_are_played_and_taught(app, data, learner, tmp_path):
    yard = learner("yard", backbone="sound")
    yard.learn_many((path, label) for label in ("dog", "rooster") for path in sounds(data, label, "1")[:5])
    night = np.random.default_rng(0).normal(0, 1e-4, 16_000 * 90)
    for start, label in ((10, "dog"), (40, "rooster"), (70, "chainsaw")):
        clip = soundfile.read(sounds(data, label, "1")[0])[0]
        night[16_000 * start :][: len(clip)] += clip
    soundfile.write(tmp_path / "night.flac", night, 16_000)
    app.open("#/teach/yard")
    app.choose_files("Try a recording", sounds(data, "dog", "1")[0])
    expect(app.verdict).to_have_text("dog")
    expect(app.page.locator(".screen > .wave path")).to_have_attribute("d", re.compile(r"v[1-9]"))

    app.drop(app.page.locator(".screen"), tmp_path / "night.flac")
    scan = app.page.get_by_role("region", name="Long recording")
    expect(scan.locator(".key-line bdi")).to_have_text(["dog", "rooster", "Not sure"])
    band = scan.locator(".band")
    band.click(position={"x": band.bounding_box()["width"] * 0.8, "y": 9})
    expect(scan.locator(".span-tools")).to_contain_text(re.compile("Not sure.*at 1:(09|10)"))
    app.page.wait_for_function("""() => {
        const {paused, currentTime} = document.querySelector(".scan audio");
        return paused && currentTime > 71 && currentTime < 89;
    }""")

    app.lose_reply("**/feedback")
    scan.get_by_label("It is “dog”").click()
    expect(app.problem).to_contain_text("The device does not answer.")
    scan.get_by_label("It is “rooster”").click()
    expect(scan.locator(".span-tools")).to_contain_text(re.compile("rooster.*taught"))
    assert yard.labels == {"dog": 5, "rooster": 6}
    assert yard.predict(sounds(data, "chainsaw", "1")[0]).label == "rooster"
    app.page.set_viewport_size({"width": 320, "height": 640})
    assert app.cut_off() == []


def test_a_long_movement_is_drawn_span_by_span(app, data, learner, tmp_path):
    states = {name: sorted((data / "ceiling_fan" / f"{name}_0_weight").iterdir()) for name in ("off", "high")}
    fan = learner("fan", backbone="motion")
    fan.learn_many((path, name) for name, paths in states.items() for path in paths[:8])
    (tmp_path / "day.csv").write_text("".join(path.read_text() for paths in states.values() for path in paths[8:14]))
    app.open("#/teach/fan")
    app.choose_files("Try a recording", states["high"][20])
    expect(app.verdict).to_have_text("high")
    expect(app.page.locator(".stage .trace")).to_be_visible()

    app.choose_files("Try a recording", tmp_path / "day.csv")
    scan = app.page.get_by_role("region", name="Long recording")
    scan.get_by_role("button", name=re.compile("^high ")).click()
    expect(scan.locator(".span-tools")).to_contain_text(re.compile(r"high.*at 1,[12]\d\d, for [\d,]+ readings"))
    expect(scan.locator(".trace")).to_be_visible()
    scan.get_by_label("It is “high”").click()
    # Undo has the same caption for the lesson before, so only this shows that the new one has arrived.
    expect(scan.locator(".span-tools")).to_contain_text("taught")
    expect(app.row("high")).to_contain_text("9 lessons")
    app.undo("1 lesson of “high”")
    expect(scan.locator(".span-tools")).not_to_contain_text("taught")
