import pytest

from tests.migration.estates import at, downscaler, imported, namespace, said, scaled_object, takers, thing, workload

OFFICE = "Mon-Fri 08:00-18:00 UTC"
DEFAULT = f"--default-uptime={OFFICE}"
NIGHT = "2027-03-01 23:00"


def test_the_defaults_cover_what_is_created_later_and_spare_what_is_excluded():
    result = imported(
        downscaler(DEFAULT, "--exclude-namespaces=kube-.*,prod", "--exclude-deployments=dns"),
        namespace("kept", {"exclude": "true"}),
        namespace("late", {"uptime": "Mon-Sun 08:00-24:00 UTC"}),
        workload("web", {"exclude": "yes"}),
        workload("db", {"uptime": OFFICE}, kind="StatefulSet"),
    )
    assert at(result, NIGHT, name="new", namespace="new") == at(result, NIGHT, name="api") == 0
    assert at(result, NIGHT, namespace="late") == "original"
    for spared in ({"namespace": "prod"}, {"namespace": "kept"}, {"name": "web"}, {"name": "dns"}):
        assert not takers(result, **{"name": "api", **spared})
    assert not takers(result, "db", kind="StatefulSet")
    assert "StatefulSet shop/db" in said(result, "no_effect")


@pytest.mark.parametrize(
    ("flags", "fields"),
    [
        ([], {"image": "hjacobs-kube-downscaler:23.2.0"}),
        ([], {"image": "tools@sha256:0a", "name": "kube-downscaler"}),
        ([DEFAULT], {"image": "tools:1"}),
        ([], {"image": "tools:1", "env": {"DEFAULT_UPTIME": OFFICE}}),
    ],
)
def test_it_is_known_under_a_mirrors_name_too(flags, fields):
    workloads = [workload("web", {"uptime": OFFICE}, namespace=place) for place in ("shop", "prod")]
    result = imported(downscaler(*flags, "--exclude-namespaces=prod", **fields), *workloads)
    assert (bool(takers(result)), bool(takers(result, namespace="prod"))) == (True, False)


def test_its_webhook_is_not_taken_for_it():
    assert not imported(downscaler(DEFAULT, image="gokubedownscaler-webhook:1"), workload()).scalers


def test_flags_come_before_env_and_env_before_its_config_map():
    data = {"DEFAULT_UPTIME": "08:00-18:00", "DEFAULT_TIMEZONE": "Asia/Tokyo", "DEFAULT_WEEKFRAME": "Sun-Thu"}
    config = thing("v1", "ConfigMap", "settings", "kube-system", data=data | {"DOWNTIME_REPLICAS": "1"})
    env = {"DOWNTIME_REPLICAS": "2", "NAMESPACE": "other", "WHERE": "shop"}
    source = [{"configMapRef": {"name": "settings"}}]
    [scaler] = imported(downscaler("--namespace", "$(WHERE)", env=env, envFrom=source), config).scalers
    assert (scaler.schedule.timezone, scaler.schedule.default.max) == ("Asia/Tokyo", 2)
    assert scaler.schedule.rules[0].days == ("sun-thu",)
    assert [target.namespace for target in scaler.targets] == ["shop"]


@pytest.mark.parametrize("source", ["configMapRef", "secretRef"])
def test_without_all_of_its_settings_the_defaults_take_nothing(source):
    result = imported(
        downscaler(DEFAULT, envFrom=[{source: {"name": "x"}}]), workload(), workload("api", {"uptime": OFFICE})
    )
    assert not result.is_complete
    assert not takers(result, "web")
    assert takers(result, "api")


def test_a_regular_expression_confines_the_targets_to_the_known_namespaces():
    result = imported(downscaler(DEFAULT, "--exclude-namespaces=prod-.*"), namespace("prod-eu"), namespace("shop"))
    assert [target.namespace for target in result.scalers[0].targets] == ["shop"]
    assert "regular expressions" in said(result, "differs")


def test_spaces_after_commas_spare_what_was_meant_and_are_named():
    env = {"EXCLUDE_NAMESPACES": "vault, cni, kube-system", "EXCLUDE_DEPLOYMENTS": "dns, proxy "}
    controller = downscaler(DEFAULT, "--include-resources=deployments, statefulsets", env=env)
    result = imported(controller, *(workload(namespace=name) for name in ("vault", "cni", "kube-system", "shop")))
    [target] = result.scalers[0].targets
    assert (target.namespace_selector, target.kind, target.exclude) == (
        "kubernetes.io/metadata.name notin (cni,vault)",
        ("Deployment", "StatefulSet"),
        ("dns", "proxy"),
    )
    assert result.is_complete
    for item in ("' cni'", "' kube-system'", "' proxy '", "' statefulsets'"):
        assert item in said(result, "differs")


def test_go_takes_spaces_off_by_itself_but_an_empty_item_excluded_everything():
    result = imported(downscaler(DEFAULT, "--exclude-namespaces=vault, cni, ", image="gokubedownscaler"))
    assert (bool(takers(result)), bool(takers(result, namespace="cni"))) == (True, False)
    assert "has spaces" not in said(result, "differs")
    assert "empty item" in said(result, "differs")


def test_go_excludes_by_any_part_of_a_name():
    for image, is_taken in (("gokubedownscaler", False), ("py-kube-downscaler", True)):
        result = imported(downscaler(DEFAULT, "--exclude-namespaces=prod", image=image), namespace("preprod"))
        assert bool(takers(result, namespace="preprod")) is is_taken


def test_matching_labels_become_selectors_or_else_names():
    result = imported(downscaler(DEFAULT, "--matching-labels=tier=web,sleep=yes"))
    assert takers(result, labels={"sleep": "yes"})
    assert not takers(result)
    result = imported(
        downscaler(DEFAULT, "--matching-labels=tier=w.*"), workload(labels={"tier": "web"}), workload("db")
    )
    assert [target.name for target in result.scalers[0].targets] == ["web"]


def test_a_scaled_objects_settings_go_to_its_workload():
    annotations = {"downscaler/downtime-replicas": "1"}
    controller = downscaler(DEFAULT, "--include-resources=deployments,scaledobjects,stacks")
    result = imported(controller, scaled_object({"type": "kafka"}, annotations=annotations), workload())
    assert at(result, NIGHT) == 1
    assert "stacks" in said(result, "not_carried_over")


def test_its_other_kinds_are_carried_over_and_one_that_it_has_switched_off_must_wake_first():
    kinds = "daemonsets,jobs,poddisruptionbudgets,prometheuses,postgresqls"
    asleep = workload("agent", {"original-replicas": "1"}, kind="DaemonSet")
    result = imported(downscaler(DEFAULT, f"--include-resources={kinds}"), asleep)
    for kind in ("ds", "job", "pdb", "Prometheus.monitoring.coreos.com", "postgresql.acid.zalan.do"):
        assert at(result, NIGHT, kind=kind) == 0
    assert result.is_complete
    assert "shop/agent: kube-downscaler has it asleep" in said(result, "to_do")


def test_an_owned_workload_and_a_system_namespace_are_named():
    owned = workload("operated")
    owned["metadata"]["ownerReferences"] = [{"controller": True}]
    result = imported(downscaler(DEFAULT), owned, workload("ui", None, "kube-dashboard"), namespace("kube-public"))
    assert {(target.namespace, target.name) for target in result.scalers[0].targets} == {
        ("*", "*"),
        ("kube-dashboard", "*"),
        ("shop", "operated"),
    }


def test_a_sleeping_workload_that_no_target_takes_is_pointed_out():
    asleep = {"original-replicas": "3"}
    result = imported(downscaler(DEFAULT), workload("web", asleep), workload("api", asleep | {"exclude": "true"}))
    assert "shop/api: kube-downscaler has it asleep" in said(result, "to_do")
    assert "shop/web" not in said(result, "to_do")


def test_more_exceptions_than_a_selector_holds_become_a_list_of_namespaces():
    excluded = [namespace(f"team-{number}-{'x' * 50}", {"exclude": "true"}) for number in range(80)]
    [scaler] = imported(downscaler(DEFAULT), namespace("shop"), *excluded).scalers
    assert [target.namespace for target in scaler.targets] == ["shop"]
