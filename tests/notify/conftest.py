import pytest

from tests.harness.receiver import Receiver
from tests.published.conftest import clock, person, published  # noqa: F401


@pytest.fixture
def receiver(monkeypatch):
    with Receiver() as started:
        monkeypatch.setenv("TIDESCALE_NOTIFY", started.url)
        yield started
