import json
import os
import subprocess
import sys
from base64 import b64decode, b64encode
from urllib.parse import urlsplit

import pytest

from tests.harness.kubeconfigs import entries, write_kubeconfig
from tests.harness.proxies import tunnel
from tidescale.kube.cluster import Cluster
from tidescale.kube.connection import Connection
from tidescale.kube.errors import UnreachableError
from tidescale.kube.identity import Identity
from tidescale.kube.kubeconfig import Context, find_context
from tidescale.kube.login import log_in
from tidescale.kube.transport import choose_proxy


@pytest.fixture
def account(namespace):
    """The user's name and token of a service account."""
    namespace.kubectl("create", "serviceaccount", "robot")
    return f"system:serviceaccount:{namespace.name}:robot", namespace.kubectl("create", "token", "robot").strip()


@pytest.fixture
def connect(sandbox, tmp_path):
    def with_entries(user, **changes):
        cluster = entries(sandbox.kubeconfig)[0] | changes
        return Cluster(Connection(write_kubeconfig(tmp_path / "config", "it", it=(cluster, user))))

    return with_entries


def plugin(folder, *statuses):
    """A login command, named relative to the kubeconfig, that gives each status in turn."""
    answers = folder / "answers"
    answers.write_text(json.dumps(statuses))
    (folder / "login").write_text(
        f"#!{sys.executable}\nimport json, pathlib, sys\nfile = pathlib.Path({str(answers)!r})\n"
        "left = json.loads(file.read_text()) or sys.exit('session expired')\nfile.write_text(json.dumps(left[1:]))\n"
        "print(json.dumps(dict(apiVersion='client.authentication.k8s.io/v1', kind='ExecCredential', status=left[0])))\n"
    )
    (folder / "login").chmod(0o755)
    return {"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "./login", "env": None}}


def test_files_are_found_beside_the_kubeconfig_which_is_never_rewritten(sandbox, connect, account, tmp_path):
    (tmp_path / "token").write_text(account[1] + "\n")
    (tmp_path / "ca.crt").write_bytes(sandbox.ca_file.read_bytes())
    cluster = connect({"tokenFile": "token"}, **{"certificate-authority-data": None, "certificate-authority": "ca.crt"})
    assert len(sandbox.audit(account[0])) == 1
    assert cluster.identity.authorities == Cluster(Connection(str(sandbox.kubeconfig))).identity.authorities
    assert "tokenFile: token" in (tmp_path / "config").read_text()


@pytest.mark.versions
def test_a_login_command_is_asked_again_when_its_token_is_refused(sandbox, connect, account, tmp_path):
    connect(plugin(tmp_path, {"token": "revoked"}, {"token": account[1]}))
    assert len(sandbox.audit(account[0])) == 1


def test_a_login_command_may_give_a_certificate(sandbox, connect, tmp_path):
    user = entries(sandbox.kubeconfig_for(tmp_path.name[-60:]))[1]
    pem = {key: b64decode(value).decode() for key, value in user.items()}
    connect(
        plugin(
            tmp_path, {"clientCertificateData": pem["client-certificate-data"], "clientKeyData": pem["client-key-data"]}
        )
    )
    assert len(sandbox.audit(tmp_path.name[-60:])) == 1


def test_a_failed_login_command_is_an_error_and_no_anonymous_request(sandbox, connect, tmp_path):
    before = len(sandbox.audit())
    with pytest.raises(UnreachableError, match=r"the login command .* failed: .*session expired"):
        connect(plugin(tmp_path))
    assert len(sandbox.audit()) == before


def test_refused_credentials_name_the_way_out(connect):
    with pytest.raises(UnreachableError, match=r"refused the credentials.*TIDESCALE_KUBECONFIG"):
        connect({"token": "stale"})


def test_a_server_with_another_authority_is_refused(sandbox, other_sandbox, connect):
    with pytest.raises(UnreachableError, match="CERTIFICATE_VERIFY_FAILED"):
        connect({"token": "secret"}, server=other_sandbox.server)


def test_an_authority_that_is_not_checked_is_no_evidence(sandbox, connect):
    assert not connect(entries(sandbox.kubeconfig)[1], **{"insecure-skip-tls-verify": True}).identity.authorities


def test_a_context_that_impersonates_has_only_that_users_rights(sandbox, connect):
    admin = entries(sandbox.kubeconfig)[1]
    assert connect(admin).identity.uid == sandbox.api.get("/api/v1/namespaces/kube-system")["metadata"]["uid"]
    assert connect({**admin, "as": "nobody"}).identity.uid is None


@pytest.mark.versions
def test_the_in_cluster_account_is_used_when_asked_for_or_alone(sandbox, account, tmp_path, monkeypatch):
    (tmp_path / "token").write_text(account[1])
    monkeypatch.setattr("kubernetes.config.incluster_config.SERVICE_TOKEN_FILENAME", str(tmp_path / "token"))
    monkeypatch.setattr("kubernetes.config.incluster_config.SERVICE_CERT_FILENAME", str(sandbox.ca_file))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(urlsplit(sandbox.server).port))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "none"))
    Cluster(Connection())
    Cluster(Connection("/gone", "stored").overridden({"TIDESCALE_KUBECONFIG": "in-cluster"}))
    assert len(sandbox.audit(account[0])) == 2
    with pytest.raises(UnreachableError, match="no context named 'prod'"):
        Cluster(Connection(context="prod"))


@pytest.mark.versions
def test_a_proxy_is_taken_from_the_kubeconfig_or_else_the_environment(sandbox, connect, monkeypatch):
    admin = entries(sandbox.kubeconfig)[1]
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with tunnel(sandbox) as proxy:
        monkeypatch.setenv("HTTPS_PROXY", f"http://{proxy.address}")
        connect(admin)
        assert proxy.seen == []
        connect(admin, server="https://cluster.invalid:6443", **{"tls-server-name": "127.0.0.1"})
        connect(admin, **{"proxy-url": f"http://me:p%40ss@{proxy.address}"})
        assert proxy.seen == [
            ("cluster.invalid:6443", None),
            (urlsplit(sandbox.server).netloc, f"Basic {b64encode(b'me:p@ss').decode()}"),
        ]


@pytest.mark.parametrize(
    ("no_proxy", "host", "direct"),
    [
        ("10.0.0.0/8,.corp.invalid", "10.1.2.3", True),
        ("10.0.0.0/8,.corp.invalid", "11.0.0.1", False),
        ("10.0.0.0/8, .Corp.invalid", "a.corp.invalid:6443", True),
        ("corp.invalid", "notcorp.invalid", False),
        ("corp.invalid:6443", "corp.invalid:6443", True),
        ("corp.invalid:6443", "corp.invalid:443", False),
        ("fd00::/8", "[fd00::1]:6443", True),
        ("other.invalid,*", "corp.invalid", True),
        ("", "corp.invalid", False),
    ],
)
def test_no_proxy_takes_names_ports_and_address_ranges(monkeypatch, no_proxy, host, direct):
    monkeypatch.setenv("https_proxy", "http://proxy.invalid")
    monkeypatch.setenv("no_proxy", no_proxy)
    assert (choose_proxy(f"https://{host}") is None) == direct


def test_a_token_may_come_from_the_gcp_auth_provider(sandbox, connect, account):
    connect({"auth-provider": {"name": "gcp", "config": {"access-token": account[1]}}})
    assert len(sandbox.audit(account[0])) == 1


def test_a_users_name_and_password_are_sent_unless_it_has_a_token():
    def header(**user):
        return log_in(Context("it", {"server": "http://127.0.0.1"}, user), 1).headers["Authorization"]

    assert header(username="me", password="p") == f"Basic {b64encode(b'me:p').decode()}"
    assert header(username="me", password="p", token="t") == "Bearer t"


def test_several_kubeconfigs_merge_as_in_kubectl(sandbox, tmp_path):
    def server(name):
        return {"server": f"https://{name}.invalid"}, {}

    (tmp_path / "empty").touch()
    first = write_kubeconfig(tmp_path / "first", "a", a=server("first-a"))
    second = write_kubeconfig(tmp_path / "second", "b", a=server("second-a"), b=server("second-b"))
    environ = {"KUBECONFIG": os.pathsep.join([str(tmp_path / "missing"), str(tmp_path / "empty"), first, second])}
    view = [sandbox.directory / "bin" / "kubectl", "config", "view", "--minify", "-o=jsonpath={..server}"]
    kubectls = subprocess.run(view, env=sandbox.environment() | environ, capture_output=True, text=True, check=True)
    assert find_context(Connection(), environ).cluster["server"] == kubectls.stdout == "https://first-a.invalid"
    assert find_context(Connection(context="b"), environ).cluster["server"] == "https://second-b.invalid"
    assert find_context(Connection(cluster="b"), environ).cluster["server"] == "https://second-b.invalid"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_kubeconfig_saved_on_windows_reads_the_same(sandbox, tmp_path, encoding):
    (tmp_path / "config").write_text(sandbox.kubeconfig.read_text(), encoding=encoding, newline="\r\n")
    assert find_context(Connection(str(tmp_path / "config"))) == find_context(Connection(str(sandbox.kubeconfig)))


@pytest.mark.parametrize(
    ("kubeconfig", "message"),
    [
        ("/no/such/file", "does not exist. Set TIDESCALE_KUBECONFIG"),
        ("users:\n- user: {token: hunter2\n", "is not valid YAML near line 3"),
        ("- hunter2\n- b\n", "is not a kubeconfig"),
        ("kind: Config\nusers: []\n", "no cluster is chosen"),
        ("hunter2" * 200, "If it is in base64"),
    ],
)
def test_a_bad_kubeconfig_is_named_without_quoting_its_secrets(kubeconfig, message):
    with pytest.raises(UnreachableError, match=message) as refusal:
        find_context(Connection(kubeconfig), {"KUBERNETES_SERVICE_HOST": "127.0.0.1"})
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("recorded", "found", "same"),
    [
        (("a", "uid", ("old",)), ("b", "uid", ("rotated",)), True),
        (("a", "uid", ("shared",)), ("a", "other", ("shared",)), False),
        (("a", "uid", ("old",)), ("b", None, ("new", "old")), True),
        (("a", None, ("old",)), ("a", "uid", ("new",)), False),
        (("a", "uid", ()), ("a", None, ("key",)), True),
        (("a", None, ()), ("b", None, ()), False),
    ],
)
def test_clusters_are_compared_by_the_best_evidence_that_both_runs_have(recorded, found, same):
    assert (Identity(*recorded).difference(Identity(*found)) is None) == same
