import itertools
import os

import httpx
import pytest

from tests.servers import PATIENCE, serve

_numbers = itertools.count()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server for all tests that only talk to it. It must have logged no traceback when they are done."""
    with serve(tmp_path_factory.mktemp("served"), "--allow-host", "pi.example") as served:
        yield served
        assert "Traceback" not in served.log.read_text()


@pytest.fixture(scope="session")
def http(server):
    with httpx.Client(base_url=server.url, timeout=PATIENCE, trust_env=False, verify=False) as client:
        yield client


@pytest.fixture
def name():
    """A learner's name that is not in use."""
    return f"learner-{os.getpid()}-{next(_numbers)}"


@pytest.fixture
def create(http, name):
    """Create a learner, and return its path."""

    def create(backbone="embedding", suffix="", **settings):
        path = f"/v1/learners/{name}{suffix}"
        response = http.put(path, json={"backbone": backbone, **settings})
        assert response.status_code == 201, response.text
        return path

    return create
