"""Home Assistant's cameras, through the app and a stand-in Supervisor."""

import re
import shutil

import pytest

from edge_cl.backbones import pull
from edge_cl.devices import load_profile
from tests.browser.driving import dial_readings, expect
from tests.deploy.supervisor import PREFIX, Supervisor

pytestmark = pytest.mark.browser


@pytest.fixture
def supervisor(tmp_path, data):
    profile = load_profile()
    model = pull(profile.picture_backbone, profile)
    shutil.copytree(model, tmp_path / "data" / "models" / model.name)
    supervisor = Supervisor(tmp_path / "data")
    supervisor.cameras = {"camera.meter": ("Meter", dial_readings(data)[0][0].read_bytes())}
    yield supervisor
    supervisor.close()


def test_a_camera_is_watched_for_a_number_stopped_and_taken_up_again_with_its_lessons(visit, supervisor):
    with supervisor.running_app():
        app = visit(supervisor.url)
        app.open(f"{PREFIX[1:]}/")
        app.button("Meter").click()
        app.dialog.get_by_label("It answers with").select_option("regress")
        app.dialog.get_by_label("Unit").fill("bar")
        app.confirm("Start watching")
        expect(app.page.locator(".frame")).to_be_visible()
        app.page.get_by_label("The right number, in bar").fill("1.5")
        app.button("Teach this frame").click()
        expect(app.news).to_have_text("Taught 1 lesson of 1.5.")
        expect(app.page.locator("main")).not_to_contain_text("edge-cl ")

        # The page may ask about the watch once more before it hears that it has gone.
        app.allow_refusals()
        app.button("Stop watching").click()
        app.confirm("Stop watching")
        app.button("Meter").click()
        app.dialog.get_by_label("Learner").select_option(label="meter, with 1 lesson")
        app.confirm("Start watching")
        expect(app.page).to_have_url(re.compile("#/watch/meter$"))
        expect(app.page.locator(".pad")).to_contain_text("1 lesson")
        app.page.close()
