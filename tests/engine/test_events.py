from tests.harness.passes import Passes


def events(namespace):
    found = namespace.api.get(f"/api/v1/namespaces/{namespace.name}/events")["items"]
    return [event for event in found if event["reason"] == "ScheduledScale"]


def test_each_change_of_count_leaves_one_event_with_the_id_of_its_log_lines(passes, namespace):
    namespace.add("web", 3)
    namespace.add("idle", 0)
    target = {"namespace": namespace.name, "name": "*"}
    for _ in range(2):
        report = passes.apply(0, target, events=True, correlation_id="job-17")
        assert all(line.endswith(" [job-17]") for line in report.lines())
    passes.apply("original", target, events=False)
    [event] = events(namespace)
    assert event["message"] == f"tidescale s: scaled {namespace.name}/deployment/web: 3 -> 0 (no rule applies) [job-17]"
    assert event["message"] in namespace.kubectl("describe", "deployment", "web")


def test_an_event_that_cannot_be_written_fails_nothing(sandbox, namespace):
    passes = Passes(sandbox, groups=())
    namespace.add("web", 3)
    namespace.grant(passes.user, ["get", "list", "patch"])
    report = passes.apply(0, {"namespace": namespace.name, "name": "*"}, events=True)
    assert (namespace.counts(), report.all_failures(), events(namespace)) == ({"web": 0}, [], [])
    assert "lacks the right to create events" in report.warnings[-1]
