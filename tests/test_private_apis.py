"""What the source uses of its dependencies beyond their documentation. A failure names the module to mend."""

import asyncio
import inspect
import json
import pkgutil
import re
import subprocess
import sys
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "components/tidescale"
PULUMI = "resources/pulumi_internals.py"

# By the module that uses them: each name, and the arguments that it is called with.
NAMES = {
    PULUMI: {
        "pulumi:Output": ("resources", "future", "is_known", "is_secret"),
        "pulumi:Output.future": ("self", "with_unknowns"),
        "pulumi:Output.is_known": (),
        "pulumi:Output.is_secret": (),
        "pulumi:Output.resources": (),
        "pulumi.output:UNKNOWN": (),
        "pulumi.output:Unknown": (),
        "pulumi.runtime.stack:wait_for_rpcs": ("await_all_outstanding_tasks",),
    },
    "policy/pack.py": {
        "pulumi_policy.policy:_PolicyAnalyzerServicer.Analyze": (),
        "pulumi_policy.policy:_PolicyAnalyzerServicer.AnalyzeStack": (),
        "pulumi_policy.policy:_PolicyAnalyzerServicer.Configure": (),
        "pulumi_policy.policy:_PolicyAnalyzerServicer.Remediate": (),
        "pulumi_policy:ResourceValidationPolicy.has_validation": (),
        "pulumi.runtime.proto:ADVISORY": (),
        "pulumi.runtime.proto:AnalyzeRequest": (),
        "pulumi.runtime.proto:AnalyzeResponse": (),
        "pulumi.runtime.proto:AnalyzeStackRequest": (),
        "pulumi.runtime.proto:EnforcementLevel.Name": (),
        "pulumi.runtime.proto:RemediateResponse": (),
    },
    "kube/official_client.py": {
        "kubernetes.config.exec_provider:ExecProvider": ("exec_config", "cwd", "cluster"),
        "kubernetes.config.kube_config:ConfigNode": ("name", "value"),
    },
    "inputs.py": {"pydantic:BaseModel.__init__.__pydantic_base_init__": ()},
    "schedule/public_holidays.py": {"holidays.registry:COUNTRIES": ()},
    "watcher/endpoints.py": {"prometheus_client.exposition:choose_encoder": ("accept_header",)},
}
# How each module's uses look in source code.
SIGNS = {
    PULUMI: r"pulumi\.runtime\.stack|pulumi\.Output\(|\.future\(|pulumi\.output import .*Unknown",
    "policy/pack.py": r"(import|from) pulumi_policy|pulumi\.runtime import proto|pulumi\.runtime\.proto",
    "kube/official_client.py": r"from kubernetes\.\w",
    "resources/host_threads.py": r"\._(work_queue|adjust_thread_count|max_workers)\b",
    "inputs.py": r"__pydantic_|pydantic\._",
    "schedule/cron.py": r"(import|from) croniter",
    "schedule/public_holidays.py": r"holidays\.registry",
}


@contextmanager
def relied_on(what, by):
    try:
        yield
    except Exception as error:
        pytest.fail(f"{what} has moved or changed ({error!r}). Mend components/tidescale/{by}.")


@pytest.mark.parametrize(("module", "name"), [(module, name) for module in NAMES for name in NAMES[module]])
def test_a_private_name_is_where_it_was(module, name):
    with relied_on(name, by=module):
        found = pkgutil.resolve_name(name)
        if arguments := NAMES[module][name]:
            assert tuple(inspect.signature(found).parameters)[: len(arguments)] == arguments


@pytest.mark.parametrize("module", SIGNS)
def test_one_module_has_a_dependencys_private_uses(module):
    files = (file for file in SOURCE.rglob("*.py") if re.search(SIGNS[module], file.read_text()))
    users = {file.relative_to(SOURCE).as_posix() for file in files}
    assert users == {module}, f"Move these uses to {module}."


def test_a_resource_keeps_its_urn_and_its_outputs_in_its_dict():
    with relied_on("Where a pulumi.Resource keeps its URN and outputs", by=PULUMI):
        # In a process of its own, since mocks stay set.
        code = """if True:
            import pulumi

            class Mocks(pulumi.runtime.Mocks):
                call = None
                def new_resource(self, args):
                    return "id", args.inputs

            pulumi.runtime.set_mocks(Mocks())
            resource = pulumi.CustomResource("a:b:C", "it", {"twoWords": 1})
            assert isinstance(vars(resource)["twoWords"], pulumi.Output)
            vars(resource)["urn"] = "held"
            assert resource.urn == "held"
        """
        done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


def test_an_output_can_be_rebuilt_from_its_parts():
    async def rebuilt():
        import pulumi

        from tidescale.resources.pulumi_internals import await_value, without_dependencies

        output = without_dependencies(pulumi.Output.secret("a"))
        return await await_value(output), await output.is_secret(), await output.resources()

    with relied_on("pulumi.Output's constructor", by=PULUMI):
        loop = asyncio.new_event_loop()
        assert loop.run_until_complete(rebuilt()) == ("a", True, set())
        loop.close()


def test_the_host_of_dynamic_providers_can_be_widened():
    with relied_on("The thread pool of pulumi.dynamic.__main__", by="resources/host_threads.py"):
        assert "ThreadPoolExecutor(max_workers=4)" in Path(find_spec("pulumi.dynamic.__main__").origin).read_text()
    with relied_on("A private attribute of ThreadPoolExecutor", by="resources/host_threads.py"):
        from concurrent.futures import ThreadPoolExecutor

        from tidescale.resources.host_threads import widen_host

        with ThreadPoolExecutor(4) as host:
            assert host._max_workers == 4
            host.submit(int).result()  # a thread is listed only after it has started
            assert host.submit(widen_host.__wrapped__).result() > 4


def test_a_policy_pack_looks_up_its_analyzer_when_it_starts():
    with relied_on("How PolicyPack makes its _PolicyAnalyzerServicer", by="policy/pack.py"):
        from pulumi_policy import PolicyPack

        assert "_PolicyAnalyzerServicer" in PolicyPack.__init__.__code__.co_names


def test_the_kubernetes_client_runs_a_plugin():
    with relied_on("ExecProvider.run", by="kube/official_client.py"):
        from tidescale.kube.official_client import run_exec_plugin

        version = {"apiVersion": "client.authentication.k8s.io/v1"}
        answer = json.dumps({**version, "kind": "ExecCredential", "status": {"token": "a"}})
        assert run_exec_plugin({**version, "command": "echo", "args": [answer]}, {}, 120) == {"token": "a"}


def test_the_kubernetes_client_gives_a_plugin_its_clusters_config():
    with relied_on("What ExecProvider tells a plugin", by="kube/official_client.py"):
        from tidescale.kube.official_client import run_exec_plugin

        answer = 'printf \'{"apiVersion": "v1", "kind": "ExecCredential", "status": %s}\' "$KUBERNETES_EXEC_INFO"'
        plugin = {"apiVersion": "v1", "command": "sh", "args": ["-c", answer], "provideClusterInfo": True}
        cluster = {"extensions": [{"name": "client.authentication.k8s.io/exec", "extension": {"audience": "a"}}]}
        assert run_exec_plugin(plugin, cluster, 120)["spec"]["cluster"]["config"] == {"audience": "a"}


def test_no_token_is_dropped_whichever_key_the_kubernetes_client_keeps_it_under(tmp_path, monkeypatch):
    """Up to 36.0.0 that is `authorization`, and later `BearerToken`."""
    with relied_on("Where Configuration keeps a token", by="kube/official_client.py"):
        from tidescale.kube.official_client import pod_account, provider_token

        for name in ("TOKEN", "CERT"):
            (tmp_path / name).write_text(f"the-pods-{name.lower()}")
            monkeypatch.setattr(f"kubernetes.config.incluster_config.SERVICE_{name}_FILENAME", str(tmp_path / name))
        monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
        monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "6443")
        assert pod_account()[1] == {"token": "the-pods-token"}
        assert provider_token({"name": "gcp", "config": {"access-token": "a"}}) == {"token": "a"}


def test_pydantic_builds_nested_models_without_our_init():
    with relied_on("The mark __pydantic_base_init__", by="inputs.py"):
        from tidescale.inputs import InputModel

        assert InputModel.__pydantic_custom_init__ is False


def test_croniter_expands_fields_into_the_same_shape():
    with relied_on("What croniter.expand returns", by="schedule/cron.py"):
        from croniter import croniter

        assert croniter.expand("0,30 * l 2 *") == ([[0, 30], ["*"], ["l"], [2], ["*"]], {})
        assert croniter.expand("0 0 * * 1#2,l5")[1] == {1: {2}, 5: {"l"}}


def test_holidays_lists_a_countrys_name_and_then_its_codes():
    with relied_on("An entry of holidays.registry.COUNTRIES", by="schedule/public_holidays.py"):
        from holidays.registry import COUNTRIES

        assert ("Germany", "DE", "DEU") in COUNTRIES.values()
