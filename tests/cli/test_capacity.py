import json

import pytest
import yaml

from tests.harness.namespace import eventually, manifest
from tidescale.cli import main

KINDS = "nodes,pods,pv,pvc,svc,quota,limits,ns,sc,runtimeclass,pc,deploy"
NODE = {"kind": "Node", "metadata": {"name": "n"}, "status": {"allocatable": {"cpu": 4, "pods": 3}}}


@pytest.fixture
def ask(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "no-cluster"))
    monkeypatch.delenv("TIDESCALE_KUBECONFIG", raising=False)

    def run(*words, code=0):
        assert main(["capacity", *map(str, words)]) == code
        printed = capsys.readouterr()
        return printed.err if code else printed.out + printed.err * ("--json" not in words)

    return run


def test_a_cluster_and_its_snapshot_give_the_answer_that_the_scheduler_bears_out(ask, sandbox, pool, tmp_path):
    namespace = pool.namespace
    large, small = pool.add_node(5), pool.add_node(1)
    pool.add("web", 1, cpu=1.5)
    eventually(lambda: pool.pods() == (1, 0))
    live = ["--kubeconfig", sandbox.kubeconfig_for(namespace.name, ["system:masters"]), "-n", namespace.name]

    found = json.loads(ask("deploy/web", *live, "--json"))
    assert (found["fits"], found["nodes"]) == (2, {large: 2})
    assert "2 Insufficient cpu" in found["reason"]
    lines = ask("deploy/web", *live).splitlines()
    assert lines[0].startswith(f"2 more pods of {namespace.name}/deployment/web fit. The next one is stopped by: ")
    assert [large, "2", "Insufficient", "cpu"] == lines[3].split()
    assert [small, "0", "Insufficient", "cpu"] in map(str.split, lines)
    assert ask("deploy/web", *live, "--limit", 1).startswith("At least 1 more pod of")
    assert f"{namespace.name} has no Deployment wbe" in ask("deploy/wbe", *live, code=1)

    (tmp_path / "api.yaml").write_text(yaml.safe_dump(manifest("api", 1, template=pool.template("api", "500m"))))
    assert json.loads(ask("api.yaml", *live, "--json"))["nodes"] == {large: 7, small: 2}
    assert {event.verb for event in sandbox.audit(namespace.name)} == {"get", "list"}

    for style in ("json", "yaml"):
        (tmp_path / "dump").write_text(sandbox.kubectl("get", KINDS, "-A", "-o", style))
        stored = json.loads(ask("deploy/web", "-n", namespace.name, "--snapshot", "dump", "--json"))
        assert [stored[key] for key in ("fits", "nodes", "reason")] == [2, {large: 2}, found["reason"]]
        assert json.loads(ask("api.yaml", "--snapshot", "dump", "--json"))["fits"] == 9

    namespace.scale("web", 5)
    eventually(lambda: pool.pods() == (3, 2))


@pytest.fixture
def files(tmp_path):
    elsewhere = [{**manifest("web", 1), "metadata": {"name": "web", "namespace": name}} for name in "ab"]
    contents = {
        "nodes.yaml": [NODE],
        "twins.yaml": [NODE, *elsewhere],
        "two.yaml": [manifest("web", 1), manifest("db", 1, "StatefulSet"), {"kind": "Service", "metadata": {}}],
        "b.yaml": elsewhere[1:],
        "broken.yaml": [{**NODE, "status": {"allocatable": {"cpu": "lots"}}}],
        "nameless.yaml": [{"kind": "Node"}],
    }
    for name, documents in contents.items():
        (tmp_path / name).write_text(yaml.safe_dump_all(documents))


@pytest.mark.usefixtures("files")
def test_one_of_a_manifests_workloads_is_chosen_by_name_and_what_a_snapshot_lacks_is_named(ask):
    said = ask("two.yaml", "--name", "db", "--snapshot", "nodes.yaml")
    assert said.startswith("3 more pods of default/statefulset/db fit")
    assert "note: The snapshot has no pods" in said
    assert "note: No ResourceQuotas were read" in said


@pytest.mark.usefixtures("files")
def test_a_snapshot_that_was_saved_without_all_namespaces_is_doubted(ask, tmp_path):
    def caveats(*namespaces):
        pods = [{"kind": "Pod", "metadata": {"name": "p", "namespace": one}, "spec": {}} for one in namespaces]
        (tmp_path / "pods.yaml").write_text(yaml.safe_dump_all([NODE, *pods]))
        return " ".join(json.loads(ask("b.yaml", "--snapshot", "pods.yaml", "--json"))["caveats"])

    assert "The snapshot's pods are all in shop" in caveats("shop")
    assert "The snapshot" not in caveats("shop", "kube-system")


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        ("two.yaml --snapshot nodes.yaml", 1, "has several workloads: 'deployment/web', 'statefulset/db'"),
        ("two.yaml --name dv --snapshot nodes.yaml", 1, "has no workload 'dv'"),
        ("nodes.yaml", 1, "nodes.yaml has no pod template"),
        ("k8s/web.yaml", 1, "'k8s/web.yaml' is neither a file nor a workload"),
        ("b.yaml -n a", 1, "is for the namespace 'b', not a"),
        ("deploy/web -n ../x", 1, "'../x' is not a namespace"),
        ("deploy/web --snapshot twins.yaml", 1, "is in the namespaces 'a', 'b'. Choose one with -n"),
        ("pod/web --snapshot twins.yaml", 1, "pod/NAME does not work with --snapshot"),
        ("b.yaml --kubeconfig nowhere", 1, "--kubeconfig: nowhere does not exist"),
        ("sts/web --snapshot twins.yaml", 1, "the snapshot has no sts/web"),
        ("b.yaml --snapshot two.yaml", 1, "two.yaml: the Service '': metadata.name: is required"),
        ("b.yaml --snapshot b.yaml", 1, "without the cluster's nodes"),
        ("b.yaml --snapshot broken.yaml", 1, "broken.yaml: the Node 'n': status.allocatable"),
        ("- --snapshot -", 1, "can be read only once"),
        ("deploy/web --limit -1", 2, "is not a count"),
        ("deploy/web --stack prod", 2, "not both"),
        ("--stack prod --snapshot nodes.yaml", 2, "--snapshot needs a workload"),
    ],
)
def test_a_question_that_cannot_be_answered_says_why(ask, words, code, message):
    assert message in ask(*words.split(), code=code)
