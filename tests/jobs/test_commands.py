"""The command lines of `job` and `rbac`, on stacks that are given as their stored properties."""

import json

import pytest
import yaml

from tidescale.cli import main
from tidescale.stack.state import read_scaler


def scaler(name, uid, targets=({"namespace": "shop", "name": "*"},), server="https://127.0.0.1:1", **more):
    schedule = {"timezone": "UTC", "default": 0, "rules": [{"start": "07:30", "end": "19:00", "replicas": 2}]}
    stored = {"owner": "owner", "cluster": {"server": server, "uid": uid}, "ready_timeout": "5m"}
    return {"name": name, "schedule": schedule, "targets": list(targets), **stored, **more}


@pytest.fixture
def deploy(tmp_path, monkeypatch):
    (tmp_path / "Pulumi.yaml").write_text("name: shop\nruntime: python\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TIDESCALE_KUBECONFIG", raising=False)
    monkeypatch.setattr("tidescale.jobs.stack.full_stack_name", lambda _: "acme/shop/dev")
    return lambda *scalers: monkeypatch.setattr(
        "tidescale.jobs.stack.deployed_scalers", lambda _: [read_scaler(one, one) for one in scalers]
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("job", "one of the arguments --github --gitlab --cronjob --run is required"),
        ("job --github --run", "not allowed with"),
        ("job --github --every 7m", "is not one of 5m, 10m"),
        ("job --github --every 15", "Give it a unit"),
        ("job --github --lock-wait 2d", "over the limit of 4h"),
        ("job --github --image x", "--image does not go with --github"),
        ("job --run --json", "--json does not go with --run"),
        ("job --cronjob --name My_Job", "not a Kubernetes name"),
        ("rbac --user ci -n ops", "Leave --namespace out"),
        ("rbac --user=", "one is empty"),
    ],
)
def test_a_wrong_command_line_is_explained(deploy, capsys, line, cause):
    assert main(line.split()) == 2
    assert cause in capsys.readouterr().err


def test_a_stack_without_scalers_gets_no_job(deploy, capsys):
    deploy()
    assert main(["job", "--github"]) == 1
    assert "Run `pulumi up` first" in capsys.readouterr().err


def test_a_job_has_time_for_the_lock_and_for_each_order_and_never_holds_a_scalers_name(deploy, capsys):
    orders = [{"namespace": "shop", "name": name, "order": order} for order, name in enumerate("abc")]
    deploy(scaler('"${{ odd }}\n$(odd)', "one", orders), scaler("b", "two"))
    assert main(["job", "--github", "--json", "--every=24h", "--lock-wait=1h", "--name=nights"]) == 0
    printed = json.loads(capsys.readouterr().out)
    text = printed.pop("text")
    assert printed == {"name": "nights", "crons": ["30 7 * * *", "0 19 * * *"], "timezone": "UTC"}
    assert yaml.safe_load(text)["jobs"]["scale"]["timeout-minutes"] == 60 + 2 * 5 + 20
    assert "odd" not in text


def test_a_stack_on_two_clusters_gets_no_cron_job_and_roles_for_one_at_a_time(deploy, capsys, other_sandbox):
    uid = other_sandbox.api.get("/api/v1/namespaces/kube-system")["metadata"]["uid"]
    kubeconfig, odd = str(other_sandbox.kubeconfig), 'ci: "${{ x }}"\n- kind: Group'
    there = scaler("there", "another", [{"namespace": "elsewhere", "name": "*"}], kubeconfig=kubeconfig)
    deploy(scaler("here", uid, kubeconfig=kubeconfig), there)
    for line, cause in (
        ("job --cronjob", "'here' and 'there' are on different clusters"),
        ("rbac", "--cluster-of SCALER"),
        ("rbac --cluster-of hear", "has no scaler 'hear'"),
        ("rbac --cluster-of there", "is not the one that this stack recorded"),
    ):
        assert main(line.split()) == 1
        assert cause in capsys.readouterr().err

    line = ["rbac", "--cluster-of=here", f"--user={odd}", "--group=ops"]
    assert main(line) == 0
    documents = list(yaml.safe_load_all(capsys.readouterr().out))
    assert [(one["kind"], one["metadata"].get("namespace")) for one in documents] == [
        ("ClusterRole", None),
        ("ClusterRoleBinding", None),
        ("Role", "shop"),
        ("RoleBinding", "shop"),
    ]
    assert [(one["kind"], one["name"]) for one in documents[-1]["subjects"]] == [("User", odd), ("Group", "ops")]
    assert main([*line, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["items"] == documents
