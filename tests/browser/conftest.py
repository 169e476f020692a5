import httpx
import pytest

from edge_cl import Client
from tests.browser.driving import PLAIN_HOST, App, Devices, chromium
from tests.servers import PATIENCE, serve


@pytest.fixture(scope="package")
def devices(tmp_path_factory):
    return Devices(tmp_path_factory.mktemp("devices"))


@pytest.fixture(scope="package")
def browser(devices):
    with chromium(devices) as started:
        yield started


@pytest.fixture(scope="package")
def shared_server(browser, tmp_path_factory):
    with serve(tmp_path_factory.mktemp("home"), "--allow-host", PLAIN_HOST) as served:
        yield served


@pytest.fixture
def server(shared_server):
    """A server with no learners."""
    with httpx.Client(base_url=shared_server.url, timeout=PATIENCE, trust_env=False) as http:
        for learner in http.get("/v1/learners").json():
            http.delete(f"/v1/learners/{learner['name']}").raise_for_status()
    return shared_server


@pytest.fixture
def learner(server):
    """`learner(name, **settings)` reaches a learner past the page."""
    return lambda name, **settings: Client(server.url, name, **settings)


@pytest.fixture
def visit(browser):
    """`visit(url)` opens a fresh browser profile, or with `beside` a second tab of one.

    No visit may log an error, or send a request anywhere else.
    """
    apps = []

    def open_app(url, permissions=("camera", "microphone"), beside=None, **options):
        options = {"viewport": {"width": 1000, "height": 700}, "reduced_motion": "reduce"} | options
        context = beside.page.context if beside else browser.new_context(permissions=list(permissions), **options)
        apps.append(App(context, url))
        return apps[-1]

    yield open_app
    seen = [(app.url, app.faults, list(app.requests)) for app in apps]
    for app in apps:
        app.page.context.close()
    for origin, errors, requests in seen:
        assert errors == []
        assert requests
        assert [url for url in requests if not url.removeprefix("blob:").startswith(f"{origin}/")] == []


@pytest.fixture
def app(server, visit):
    return visit(server.url)
