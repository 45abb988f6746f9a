"""Two real clusters hold workloads of the same names."""

import socket

import pytest

from tests.harness.kubeconfigs import entries, write_kubeconfig
from tests.harness.namespace import Namespace
from tests.harness.stack import MORNING, NIGHT, NOON, WRITES

SCALER = 'ScheduledScaler("s", schedule=OFFICE, targets=[Target(namespace=NS, name="*")], opts={})'


class Twins:
    def __init__(self, stack, here, other_sandbox, groups=("system:masters",)):
        self.stack, self.here = stack, here
        self.there = Namespace(other_sandbox, here.name)
        self.here.add("web", 3)
        self.there.add("web", 3)
        self.contexts = {
            "here": entries(stack.kubeconfig),
            "there": entries(other_sandbox.kubeconfig_for(stack.user, groups)),
        }
        self.use("here")

    def use(self, context):
        write_kubeconfig(self.stack.kubeconfig, context, **self.contexts)

    def file(self, context):
        return write_kubeconfig(self.stack.folder / f"{context}.yaml", context, **{context: self.contexts[context]})

    def counts(self):
        return self.here.counts()["web"], self.there.counts()["web"]

    def writes_there(self):
        return [event for event in self.there.sandbox.audit(self.stack.user) if event.verb in WRITES]


@pytest.fixture
def twins(stack, namespace, other_sandbox):
    return Twins(stack, namespace, other_sandbox)


def test_after_a_switch_of_context_no_command_writes_to_the_other_cluster(stack, twins):
    stack.up(at=NOON)
    twins.use("there")
    assert "TIDESCALE_REBIND=1 pulumi up" in stack.preview(at=NIGHT).diagnostics
    for command in (stack.up, stack.refresh, stack.destroy):
        assert "TIDESCALE_REBIND=1 pulumi up" in command(at=NIGHT, fails=True).diagnostics
    stack.refresh(at=NIGHT, fails=True, env={"TIDESCALE_REBIND": "1"})
    stack.destroy(at=NIGHT, fails=True, env={"PULUMI_K8S_DELETE_UNREACHABLE": "true"})
    assert twins.writes_there() == []

    twins.use("here")
    stack.refresh(at=NIGHT)
    assert twins.counts() == (0, 3)


def test_nor_does_a_scaler_that_is_added_renamed_or_replaced_start_there(stack, twins):
    assert f"would record the cluster at {twins.here.sandbox.server}" in stack.run("up", "--yes").diagnostics
    twins.use("there")
    stack.program(SCALER.format(None))
    said = stack.run("up", "--yes", at=NIGHT, fails=True).output
    assert "would scale" not in said
    assert "warning: tidescale s: cannot preview: the cluster at" in said
    twins.use("here")
    stack.up(at=NIGHT)
    twins.use("there")
    assert "TIDESCALE_REBIND" in stack.up("--replace", "**", at=NIGHT, fails=True).diagnostics
    assert (twins.counts(), twins.writes_there()) == ((0, 3), [])


@pytest.mark.plugin
def test_nor_does_a_scaler_follow_another_provider_there(stack, twins):
    stack.up(at=NOON)
    options = 'pulumi.ResourceOptions(provider=k8s.Provider("p", context="there"))'
    stack.program("import pulumi_kubernetes as k8s\n" + SCALER.format(options).replace('"s"', '"staging"'))
    assert "TIDESCALE_REBIND" in stack.up(at=NIGHT, fails=True).diagnostics
    assert twins.writes_there() == []


def test_rebind_accepts_a_rebuilt_cluster(stack, twins):
    stack.up(at=NOON)
    twins.use("there")
    stack.run("up", "--yes", at=NIGHT, env={"TIDESCALE_REBIND": "1"})
    assert twins.counts() == (3, 0)
    stack.refresh(at=MORNING)
    assert twins.counts() == (3, 3)
    twins.use("here")
    stack.refresh(at=NIGHT, fails=True)


def test_a_role_that_cannot_read_kube_system_tells_clusters_by_their_authority(limited_stack, namespace, other_sandbox):
    twins = Twins(limited_stack, namespace, other_sandbox, groups=())
    for place in (twins.here, twins.there):
        place.grant(limited_stack.user, ["get", "list", "patch"])
    limited_stack.up(at=NOON, env={"KUBECONFIG": str(namespace.sandbox.kubeconfig)})
    limited_stack.refresh(at=NIGHT)
    twins.use("there")
    assert "another certificate authority" in limited_stack.refresh(at=NIGHT, fails=True).diagnostics
    assert twins.counts() == (0, 3)
    assert twins.writes_there() == []


def test_the_stacks_configuration_names_the_cluster_and_changing_it_does_not_move_the_scaler(stack, twins):
    stack.run("config", "set", "kubernetes:context", "there")
    stack.up(at=NIGHT, env={"TIDESCALE_KUBECONFIG": twins.file("there")})
    assert twins.counts() == (3, 0)
    stack.run("config", "set", "kubernetes:context", "here")
    assert "TIDESCALE_REBIND" in stack.up(at=NIGHT, fails=True).diagnostics
    stack.refresh(at=MORNING)
    assert twins.counts() == (3, 3)
    assert stack.writes() == []


def test_a_forgotten_override_does_not_stand_in_for_the_cluster_that_the_program_names(stack, twins):
    stack.run("config", "set", "kubernetes:kubeconfig", twins.file("here"))
    stack.up(at=NIGHT, env={"TIDESCALE_KUBECONFIG": twins.file("there")}, fails=True)
    assert twins.writes_there() == []


def test_ambient_credentials_are_never_stored(stack, namespace, sandbox):
    namespace.add("web", 3)
    namespace.kubectl("create", "serviceaccount", "scaler")
    namespace.grant(f"system:serviceaccount:{namespace.name}:scaler", ["get", "list", "patch"])
    token = namespace.kubectl("create", "token", "scaler").strip()
    cluster, certificate = entries(stack.kubeconfig)
    with_token = write_kubeconfig(stack.folder / "token.yaml", "it", it=(cluster, {"token": token}))
    stack.up(at=NIGHT, env={"KUBECONFIG": with_token})
    assert namespace.counts() == {"web": 0}
    stack.refresh(at=MORNING)
    assert namespace.counts() == {"web": 3}
    export = stack.run("stack", "export", "--show-secrets").output
    assert namespace.name in export
    assert [secret for secret in (token, certificate["client-key-data"], "PRIVATE KEY") if secret in export] == []
    assert [path for path in (stack.folder / "tmp").rglob("*") if path.is_file()] == []


@pytest.mark.plugin
@pytest.mark.versions
def test_a_providers_kubeconfig_is_stored_as_a_secret_and_can_be_overridden(stack, twins):
    source = twins.file("there")
    stack.program(f"""
        import pulumi_kubernetes as k8s
        provider = k8s.Provider("there", kubeconfig=pulumi.Output.secret(open({source!r}).read()))
        {SCALER.format("pulumi.ResourceOptions(provider=provider)")}
    """)
    assert "web: 3 -> 0" in stack.preview(at=NIGHT).diagnostics
    stack.up(at=NIGHT)
    assert twins.counts() == (3, 0)
    stack.refresh(at=MORNING)
    assert twins.counts() == (3, 3)
    assert twins.contexts["there"][1]["client-key-data"] not in stack.export()

    stack.refresh(at=NIGHT, env={"TIDESCALE_KUBECONFIG": twins.file("here")}, fails=True)
    before = len(twins.writes_there())
    stack.refresh(at=NIGHT, env={"TIDESCALE_KUBECONFIG": str(twins.there.sandbox.kubeconfig)})
    assert twins.counts() == (3, 0)
    assert len(twins.writes_there()) == before
    assert stack.writes() == []


def test_kubeconfig_contents_are_stored_as_a_secret_even_if_given_in_the_clear(stack, twins):
    with open(twins.file("there")) as contents:
        stack.run("config", "set", "--plaintext", "--", "kubernetes:kubeconfig", contents.read())
    stack.up(at=NIGHT)
    stack.refresh(at=MORNING)
    assert [event.verb for event in twins.writes_there()].count("patch") == 2
    ours = [stack.resources(kind) for kind in ("Binding", "Owner", "Scaling")]
    assert all(ours)
    assert twins.contexts["there"][1]["client-key-data"] not in str(ours)


@pytest.mark.plugin
def test_an_inherited_providers_context_is_looked_up_in_each_runs_kubeconfig(stack, twins):
    stack.program(f"""
        import pulumi_kubernetes as k8s
        options = pulumi.ResourceOptions(providers=[k8s.Provider("there", context="there")])
        parent = pulumi.ComponentResource("shop:index:Staging", "staging", None, options)
        {SCALER.format("pulumi.ResourceOptions(parent=parent)")}
    """)
    stack.up(at=NIGHT)
    assert twins.counts() == (3, 0)
    before = len(twins.writes_there())
    admins = write_kubeconfig(stack.folder / "admin.yaml", "there", there=entries(twins.there.sandbox.kubeconfig))
    stack.refresh(at=MORNING, env={"KUBECONFIG": admins})
    assert (twins.counts(), len(twins.writes_there())) == ((3, 3), before)
    # Where this run's kubeconfig does not lead to that cluster, the path that the provider had still does.
    stack.refresh(at=NIGHT, env={"KUBECONFIG": twins.file("here")})
    assert twins.counts() == (3, 0)
    assert stack.requests() == []


@pytest.mark.plugin
def test_a_provider_without_a_known_cluster_never_falls_back_to_the_ambient_one(stack, twins):
    program = """
        import pulumi_kubernetes as k8s
        provider = k8s.Provider("p", {})
    """
    scaler = "    " + SCALER.format("pulumi.ResourceOptions(provider=provider)")
    stack.program(program.format('context=Late(it="there").it') + scaler)
    assert "this is not known yet: connection" in stack.preview(at=NIGHT).diagnostics
    stack.program(program.format('render_yaml_to_directory="rendered"') + scaler)
    assert (
        "renders YAML to a directory"
        in stack.up(at=NIGHT, fails=True, env={"KUBECONFIG": None, "HOME": str(stack.folder)}).diagnostics
    )
    stack.run("config", "set", "--path", "pulumi:disable-default-providers[0]", "kubernetes")
    stack.program(SCALER.format(None))
    assert "this stack disables the default one" in stack.preview(at=NIGHT, fails=True).diagnostics
    assert [event for event in stack.requests() if event.user_agent == "tidescale"] == []


def test_with_no_cluster_in_reach_a_preview_goes_on_and_destroy_needs_leave(stack, namespace):
    namespace.add("web", 3)
    cluster, user = entries(stack.kubeconfig)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        dead = {**cluster, "server": f"https://127.0.0.1:{closed.getsockname()[1]}"}
        env = {"KUBECONFIG": write_kubeconfig(stack.folder / "dead.yaml", "it", it=(dead, user))}
        assert "cannot preview: cannot reach the cluster" in stack.preview(env=env).diagnostics
        stack.up(at=NIGHT)
        assert "cannot preview" in stack.run("refresh", "--preview-only", env=env).diagnostics
        assert "cannot reach the cluster" in stack.refresh(env=env, fails=True).diagnostics
        assert "PULUMI_K8S_DELETE_UNREACHABLE=true" in stack.destroy(env=env, fails=True).diagnostics
        stack.destroy(env=env | {"PULUMI_K8S_DELETE_UNREACHABLE": "true"})
    assert stack.resources() == []
    assert namespace.marks("web")["original"] == "3"


def test_a_cluster_of_which_only_the_uid_matches_is_scaled_with_a_warning(stack, namespace):
    namespace.add("web", 3)
    assert "only the UID" not in stack.up(at=NOON).output
    cluster, user = entries(stack.kubeconfig)
    moved = {**cluster, "server": cluster["server"].replace("127.0.0.1", "localhost")}
    write_kubeconfig(stack.kubeconfig, "it", it=(moved, user))
    assert "only the UID" not in stack.refresh(at=NOON).output
    write_kubeconfig(stack.kubeconfig, "it", it=({"server": moved["server"], "insecure-skip-tls-verify": True}, user))
    assert "only the UID of kube-system matches" in stack.refresh(at=NIGHT).diagnostics
    assert namespace.counts() == {"web": 0}
