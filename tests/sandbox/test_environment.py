import os
import subprocess
import sys
from pathlib import Path

import pytest

from tidescale.sandbox import SandboxError
from tidescale.sandbox.environment import OWN_PULUMI, make_directories

PROGRAM = """
import pathlib
import pulumi
import pulumi_kubernetes as k8s

provider = k8s.Provider("sandbox", kubeconfig=pathlib.Path({kubeconfig!r}).read_text())
labels = {{"app": "declared"}}
k8s.apps.v1.Deployment(
    "declared",
    metadata={{"name": "declared"}},
    spec={{
        "replicas": 2,
        "selector": {{"match_labels": labels}},
        "template": {{"metadata": {{"labels": labels}}, "spec": {{"containers": [{{"name": "web", "image": "web"}}]}}}},
    }},
    opts=pulumi.ResourceOptions(provider=provider),
)
"""


def pulumi(sandbox, project, *args):
    environment = sandbox.environment() | {"PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true"}
    done = subprocess.run(["pulumi", *args], cwd=project, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize(
    "name",
    [
        "PULUMI_ACCESS_TOKEN",
        "PULUMI_CONFIG_PASSPHRASE_FILE",
        "KUBERNETES_SERVICE_HOST",
        "KUBE_CONFIG_PATH",
        "HELM_KUBEAPISERVER",
        "TIDESCALE_KUBECONFIG",
        "TIDESCALE_REBIND",
        "BASH_ENV",
    ],
)
def test_what_could_lead_elsewhere_is_dropped(sandbox, monkeypatch, name):
    monkeypatch.setenv(name, "elsewhere")
    monkeypatch.setenv("TIDESCALE_NOW", "kept")
    assert name not in sandbox.environment()
    assert sandbox.environment()["TIDESCALE_NOW"] == "kept"


@pytest.mark.parametrize(("theirs", "ours"), [("a.test, b.test", "a.test,b.test,127.0.0.1,localhost"), ("*", "*")])
def test_loopback_joins_the_hosts_that_bypass_a_proxy(sandbox, monkeypatch, theirs, ours):
    monkeypatch.delenv("no_proxy", raising=False)
    monkeypatch.setenv("NO_PROXY", theirs)
    assert sandbox.environment()["no_proxy"] == sandbox.environment()["NO_PROXY"] == ours


def test_the_path_starts_with_kubectl_and_pulumi_and_then_this_python(sandbox):
    first, second = map(Path, sandbox.environment()["PATH"].split(os.pathsep)[:2])
    assert {program.name.split("-")[0] for program in first.iterdir()} == {"kubectl", "pulumi"}
    assert second == Path(sys.executable).parent


def test_neither_the_home_folder_nor_the_backend_that_a_project_names_is_touched(sandbox, tmp_path, monkeypatch):
    home, backend = tmp_path / "home", tmp_path / "backend"
    (home / ".kube").mkdir(parents=True)
    backend.mkdir()
    for name in ("config", "kuberc"):
        (home / ".kube" / name).write_text("{ whoever reads this fails")
    monkeypatch.setenv("HOME", str(home))
    (tmp_path / "Pulumi.yaml").write_text(f"name: own-backend\nruntime: python\nbackend:\n  url: file://{backend}\n")

    assert "node-1" in sandbox.kubectl("get", "nodes")
    pulumi(sandbox, tmp_path, "stack", "init", "trial")

    assert list(sandbox.directory.glob("pulumi-state/**/own-backend/trial.json"))
    assert not list(backend.iterdir())
    assert sorted(path.name for path in home.rglob("*")) == [".kube", "config", "kuberc"]


def test_a_pulumi_of_ones_own_takes_the_place_of_all_of_the_sandboxs(tmp_path, monkeypatch):
    for file in ("ours/kubectl", "ours/pulumi", "ours/pulumi-old", "mine/pulumi", "mine/pulumi-new", "sandbox/a"):
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).touch()
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv(OWN_PULUMI, "~/mine/")
    make_directories(tmp_path / "sandbox", tmp_path / "ours")
    found = {link.readlink().relative_to(tmp_path).as_posix() for link in (tmp_path / "sandbox/bin").iterdir()}
    assert found == {"ours/kubectl", "mine/pulumi", "mine/pulumi-new"}

    monkeypatch.setenv(OWN_PULUMI, "~/mine/pulumi")
    with pytest.raises(SandboxError, match="not a folder with the program `pulumi`"):
        make_directories(tmp_path, tmp_path / "ours")


@pytest.mark.plugin
def test_the_cached_plugin_brings_a_deployment_up(sandbox, tmp_path):
    (tmp_path / "Pulumi.yaml").write_text("name: with-plugin\nruntime: python\n")
    (tmp_path / "__main__.py").write_text(PROGRAM.format(kubeconfig=str(sandbox.kubeconfig)))
    pulumi(sandbox, tmp_path, "stack", "init", "trial")
    pulumi(sandbox, tmp_path, "up", "--yes", "--skip-preview")
    assert sandbox.api.get("/apis/apps/v1/namespaces/default/deployments/declared")["status"]["readyReplicas"] == 2
