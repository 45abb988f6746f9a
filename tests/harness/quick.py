"""The pytest plugin behind `--quick`, which leaves out every test that needs a server."""

import pytest

_MARKERS = ("server", "plugin", "haproxy")
_CLOSED_CACHE = "closed-by-quick"
_options = {}
_ADVICE = (
    "This test starts a server or fetches a program, which --quick forbids. "
    "Give it the `sandbox` fixture, or mark it with @pytest.mark.server."
)


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="run only the tests that need no server")
    parser.addoption(
        "--few-cases", action="store_true", help="draw fewer cases in slow property tests, as --quick does"
    )


def pytest_configure(config):
    _options["few"] = config.getoption("quick") or config.getoption("few_cases")
    config.addinivalue_line("markers", "quick: needs no server; given to each such test when it is collected")


def examples(full):
    """How many cases a slow property test draws."""
    return full // 5 if _options.get("few") else full


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(config, items):
    for item in items:
        if not _needs_server(item):
            item.add_marker("quick")
    if config.getoption("quick"):
        config.hook.pytest_deselected(items=[item for item in items if _needs_server(item)])
        items[:] = [item for item in items if not _needs_server(item)]


def _needs_server(item):
    fixtures = [fixture for overrides in item._fixtureinfo.name2fixturedefs.values() for fixture in overrides]
    makes_sandbox = any("Sandbox" in fixture.func.__code__.co_names for fixture in fixtures)
    return makes_sandbox or any(item.get_closest_marker(name) for name in _MARKERS)


@pytest.fixture(scope="session", autouse=True)
def _closed_cache(request, tmp_path_factory):
    """Servers, Pulumi and its plugin all come from the cache, so a file in its place stops child processes too."""
    with pytest.MonkeyPatch.context() as patch:
        if request.config.getoption("quick"):
            closed = tmp_path_factory.mktemp("cache") / _CLOSED_CACHE
            closed.touch()
            patch.setenv("XDG_CACHE_HOME", str(closed))
        yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.failed and _CLOSED_CACHE in report.longreprtext + report.capstderr:
        report.longrepr = f"{report.longreprtext}\n\n{_ADVICE}"
    return report
