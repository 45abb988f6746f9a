import os
import signal

import pytest

from tidescale.sandbox import Sandbox
from tidescale.sandbox.environment import OWN_PULUMI

pytest.register_assert_rewrite("tests.harness")

from tests.harness.namespace import Namespace  # noqa: E402
from tests.harness.passes import Passes  # noqa: E402
from tests.harness.pool import Pool  # noqa: E402
from tests.harness.stack import Stack  # noqa: E402

pytest_plugins = ["tests.harness.quick"]

# Under nohup, or in a script's background, the programs that tests signal would inherit their being ignored.
for number, usual in ((signal.SIGINT, signal.default_int_handler), (signal.SIGHUP, lambda *_: None)):
    if signal.getsignal(number) is signal.SIG_IGN:
        signal.signal(number, usual)


def pytest_collection_modifyitems(config, items):
    if not os.environ.get(OWN_PULUMI):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("newest")])
        items[:] = [item for item in items if not item.get_closest_marker("newest")]


@pytest.fixture(scope="session")
def sandbox():
    with Sandbox() as started:
        yield started


@pytest.fixture(scope="session")
def other_sandbox():
    """A second cluster, without controllers: nothing but a test and the product ever changes its workloads."""
    with Sandbox(nodes=0, controllers=False) as started:
        yield started


@pytest.fixture
def new_namespace(sandbox):
    made = []

    def make(name=None, labels=None):
        made.append(Namespace(sandbox, name, labels))
        return made[-1]

    yield make
    for namespace in made:
        namespace.remove()


@pytest.fixture
def namespace(new_namespace):
    return new_namespace()


@pytest.fixture
def stack(sandbox, namespace, tmp_path):
    return Stack(sandbox, tmp_path / "stack", namespace.name)


@pytest.fixture
def limited_stack(sandbox, namespace, tmp_path):
    """Its user has only the rights that the test grants."""
    return Stack(sandbox, tmp_path / "limited", namespace.name, groups=())


@pytest.fixture
def passes(sandbox):
    return Passes(sandbox)


@pytest.fixture
def pool(namespace):
    made = Pool(namespace)
    yield made
    made.remove()
