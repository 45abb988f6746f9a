"""`./dev`, without its installers and checkers: CI runs those for real, through `./dev test` itself."""

import os
import sys
from pathlib import Path
from unittest import mock

import pytest

from tools import commands, controllers, haproxy, plugin, uv, versions, virtualenv


@pytest.fixture
def installs(tmp_path, monkeypatch):
    """The extras that get installed into a checkout of this test's own."""
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / "pyproject.toml").write_text("first")
    work_in(tmp_path / "a", monkeypatch)
    extras = []
    monkeypatch.setattr(virtualenv, "_install", lambda extra: extras.append(extra) or True)
    return extras


def work_in(root, monkeypatch):
    old = virtualenv.ROOT
    for name in ("ROOT", "VENV", "PYTHON", "_RECORD", "_UNFINISHED"):
        monkeypatch.setattr(virtualenv, name, root / getattr(virtualenv, name).relative_to(old))


def test_set_up_installs_only_for_a_new_extra_or_a_changed_project(installs):
    for extra in ("sandbox", "sandbox", "dev", "sandbox", "dev"):
        virtualenv.set_up(extra)
    assert installs == ["sandbox", "dev"]
    (virtualenv.VENV / "kept").touch()
    (virtualenv.ROOT / "pyproject.toml").write_text("second")
    virtualenv.set_up("dev")
    assert installs == ["sandbox", "dev", "dev"]
    assert (virtualenv.VENV / "kept").exists()


def test_a_moved_checkout_gets_a_new_environment(installs, tmp_path, monkeypatch):
    virtualenv.set_up("dev")
    (virtualenv.VENV / "stale").touch()
    work_in(virtualenv.ROOT.rename(tmp_path / "b"), monkeypatch)
    virtualenv.set_up("dev")
    assert installs == ["dev", "dev"]
    assert not (virtualenv.VENV / "stale").exists()


def test_an_interrupted_set_up_is_begun_afresh(installs, monkeypatch):
    def interrupted(_extra):
        (virtualenv.VENV / "half").touch()
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(virtualenv, "_install", interrupted)
        with pytest.raises(KeyboardInterrupt):
            virtualenv.set_up("dev")
    virtualenv.set_up("dev")
    assert installs == ["dev"]
    assert not (virtualenv.VENV / "half").exists()


def test_uv_gets_pips_settings_and_the_environment_wins():
    config = ":env:.index-url='https://b.test'\nglobal.index-url='https://a.test'\nglobal.find-links='\\n/x\\n/y'\n"
    assert uv.translate(config) == {"UV_DEFAULT_INDEX": "https://b.test", "UV_FIND_LINKS": "/x,/y"}


def test_a_setting_that_uv_would_miss_leaves_the_work_to_pip():
    assert uv.translate("global.no-index='true'") is None


@pytest.mark.parametrize(("ci", "ways", "status"), [("", ["download", "build"], 0), ("true", ["build"], 1)])
def test_without_the_plugin_the_rest_runs_and_only_ci_fails(monkeypatch, capsys, ci, ways, status):
    ran = []
    monkeypatch.setenv("CI", ci)
    monkeypatch.setattr(commands.subprocess, "call", lambda command: ran.append(command) or "tools.plugin" in command)
    assert commands._test(["-q"]) == status
    assert ran[0][3:] == ways
    assert ran[-1] == ["pytest", "-n", "4", "-m", "not plugin", "-q"]
    assert "NOT RUN" in capsys.readouterr().err


@pytest.mark.parametrize(("ci", "status"), [("", 0), ("true", 1)])
@pytest.mark.parametrize(
    ("failing", "selection"),
    [({"tools.haproxy"}, "not haproxy"), ({"tools.haproxy", "tools.plugin"}, "not plugin and not haproxy")],
)
def test_without_haproxy_the_rest_runs_and_only_ci_fails(monkeypatch, capsys, ci, status, failing, selection):
    ran = []
    monkeypatch.setenv("CI", ci)
    monkeypatch.setattr(commands.subprocess, "call", lambda command: ran.append(command) or len(failing & {*command}))
    assert commands._test([]) == status
    assert ran[-1] == ["pytest", "-n", "4", "-m", selection]
    assert "NOT RUN: the tests marked `haproxy`" in capsys.readouterr().err


@pytest.fixture
def dev(monkeypatch):
    """Runs `./dev`. Returns its status and its commands, of which those with a `failing` word fail."""

    def run(*words, failing=()):
        ran = []

        def call(command):
            ran.append([Path(word).name if Path(word).is_absolute() else word for word in command])
            return int(bool({*failing} & {*command}))

        monkeypatch.setattr(sys, "argv", ["dev", *words])
        monkeypatch.setattr(commands.subprocess, "call", call)
        monkeypatch.setattr(os, "execv", lambda _program, command: sys.exit(call(command)))
        try:
            return commands.main(), ran
        except SystemExit as stop:
            return stop.code, ran

    monkeypatch.setattr(commands, "set_up", lambda _extra: None)
    monkeypatch.chdir(commands.ROOT)
    with mock.patch.dict(os.environ, CI=""):
        yield run


@pytest.mark.parametrize(("failing", "status"), [((), 0), (["mypy"], 1), (["pytest"], 1)])
def test_quick_runs_every_check_and_the_tests_and_gets_neither_the_plugin_nor_haproxy(dev, failing, status):
    checks = [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]]
    tests = ["pytest", "-n", "2", "--quick", "-k", "cron"]
    assert dev("test", "-k", "cron", "--quick", failing=failing) == (status, [*checks, tests])


def test_interop_gets_the_controllers_and_the_plugin_and_then_runs_its_own_folder(dev):
    tools = [["python", "-m", "tools.controllers"], ["python", "-m", "tools.plugin", "download", "build"]]
    assert dev("interop", "-x") == (0, [*tools, ["pytest", "-o", "testpaths=tests/interop", "-x"]])


@pytest.mark.parametrize("tool", ["tools.controllers", "tools.plugin"])
def test_interop_fails_before_any_test_if_a_build_fails(dev, tool):
    status, ran = dev("interop", failing=[tool])
    assert (status, ran[-1][2]) == (1, tool)


def test_interop_alone_runs_every_part_even_after_one_has_failed(dev, capsys):
    status, ran = dev("interop", failing=["lowest"])
    parts = [["python", "-m", "tools.versions", part, "download"] for part in ("lowest", "newest")]
    assert (status, ran[2:]) == (1, [["pytest", "-o", "testpaths=tests/interop"], *parts])
    assert "Failed: ./dev interop --lowest\n" in capsys.readouterr().err


def test_a_part_of_interop_builds_no_controller_and_in_ci_downloads_no_plugin(dev):
    os.environ["CI"] = "true"
    part = ["python", "-m", "tools.versions", "newest", "no-download", "--co", "-m", ""]
    assert dev("interop", "--co", "--newest", "-m", "") == (0, [["python", "-m", "tools.plugin", "build"], part])


def test_every_lower_bound_is_pinned_and_few_dependencies_lack_one():
    pins = versions.lower_bounds()
    assert {"pulumi", "pulumi-policy", "ruamel.yaml", "urllib3"} <= {pin.partition("==")[0] for pin in pins}
    unbounded = [one for one in versions.users_requirements() if ">=" not in one]
    assert unbounded == ["pydantic-core", "tzdata", "grpcio", "protobuf"]
    assert len(pins) + len(unbounded) == len(versions.users_requirements())


@pytest.fixture
def bare_machine(tmp_path, monkeypatch):
    """An empty cache, and the one folder of an empty PATH."""
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "bin"


@pytest.fixture
def builds(bare_machine, tmp_path, monkeypatch):
    """The programs that a stand-in for Go is asked to build."""
    built = []

    class Go:
        def __init__(self, folder):
            self.module = (folder / "go.mod").read_text()

        def dependency_folder(self, _module):
            for path in (path for one in controllers.CONTROLLERS.values() for path in one.crd_files):
                script(tmp_path / "dependency" / path, "")
            return tmp_path / "dependency"

        def build(self, package, program, _flags):
            assert f"\ntool {package}\n" in self.module
            built.append(program.name)
            program.touch()

    monkeypatch.setattr(controllers, "GoModule", Go)
    return built


def test_each_controller_is_built_once_and_again_if_a_crd_is_missing(builds):
    assert (controllers.main(["keda"]), builds) == (0, ["keda-operator"])
    assert (controllers.main([]), builds[1:]) == (
        0,
        ["kustomize-controller", "prometheus-operator", "rollouts-controller"],
    )
    controllers.FLUX.file.with_name("kustomizations.yaml").unlink()
    assert (controllers.main([]), builds[4:]) == (0, ["kustomize-controller"])


def test_an_unknown_controller_is_refused_before_any_build(builds, capsys):
    assert (controllers.main(["flux", "argo"]), builds) == (2, [])
    assert "flux, prometheus, keda" in capsys.readouterr().err


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def plugin_ways(bare_machine, monkeypatch):
    """Stand-ins for Pulumi, whose download works unless the file `offline` is beside it, and for the build."""
    download = 'd=$PULUMI_HOME/plugins/$3-$4-v$5; /bin/mkdir -p "$d"; echo downloaded > "$d/pulumi-$3-$4"'
    script(bare_machine / "pulumi", f'test -e "{bare_machine}/offline" && exit 1; {download}')
    monkeypatch.setattr(plugin.programs, "install", lambda: bare_machine)
    monkeypatch.setattr(plugin, "_build", lambda program: script(program, "built"))
    return bare_machine / "offline"


@pytest.mark.parametrize(("offline", "origin"), [(False, "downloaded"), (True, "built")])
def test_the_plugin_is_built_only_if_its_download_fails(plugin_ways, offline, origin):
    if offline:
        plugin_ways.touch()
    assert plugin.main(["download", "build"]) == 0
    assert plugin.program().read_text().split()[-1] == origin


def test_the_built_plugin_stands_in_for_another_only_until_that_is_downloaded(plugin_ways, tmp_path, capsys):
    plugin_ways.touch()
    plugin.main(["build"])
    on_path = tmp_path / "bin" / "pulumi-resource-kubernetes"
    versions._provide_plugin(tmp_path, "4.99.0", ["download"])
    assert (on_path.resolve(), "STAND-IN" in capsys.readouterr().out) == (plugin.program(), True)
    plugin_ways.unlink()
    versions._provide_plugin(tmp_path, "4.99.0", ["download"])
    assert (on_path.exists(), "STAND-IN" in capsys.readouterr().out) == (False, False)
    assert plugin.program("4.99.0").read_text() == "downloaded\n"


def test_the_haproxy_on_the_path_comes_before_the_cached_one(bare_machine, tmp_path):
    cached = script(tmp_path / "tidescale/haproxy/haproxy", "exit 0")
    assert haproxy.find() == cached
    on_path = script(bare_machine / "haproxy", "exit 0")
    assert haproxy.find() == on_path


def test_a_cached_haproxy_that_no_longer_runs_does_not_count(bare_machine, tmp_path):
    script(tmp_path / "tidescale/haproxy/haproxy", "exit 127")
    assert haproxy.find() is None


def test_without_apt_the_fix_is_to_put_haproxy_on_the_path(bare_machine, capsys):
    assert haproxy.main() == 1
    assert "Put haproxy 2.6 or later on the PATH" in capsys.readouterr().err


def test_a_failed_download_shows_what_apt_said(bare_machine, capsys):
    script(bare_machine / "apt-get", "echo 'E: no network' >&2; exit 100")
    script(bare_machine / "dpkg-deb", "exit 0")
    assert haproxy.main() == 1
    assert "E: no network" in capsys.readouterr().err
    assert haproxy.find() is None
