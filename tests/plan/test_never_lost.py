"""Random histories of one workload, played against the planners and the real writer, with a stand-in for the API."""

import copy
from dataclasses import replace
from datetime import timedelta

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from tests.harness.quick import examples
from tests.plan.builders import NOW, scaler
from tests.plan.stand_in import StandIn
from tidescale import Recipe, Target
from tidescale.plan.autoscaling import effective
from tidescale.plan.downscaler import SAVED
from tidescale.plan.labels import RECORD, STATE_LABELS, StateLabels
from tidescale.plan.override import Override, Verb, plan_override
from tidescale.plan.planner import plan_step
from tidescale.plan.user_overrides import EXCLUDE
from tidescale.plan.workload import HPA, SCALED_OBJECT

RECIPES = {
    "Deployment": None,
    "Rollout.argoproj.io": None,
    "Alertmanager.monitoring.coreos.com": None,
    "Pool.example.com": Recipe(count="/spec/replicas", sleep={"/spec/paused": True}),
    "Cache.example.com": Recipe(sleep={"/spec/power": {"on": False}}),
}
# With the kinds' keys, as a pass has them once the cluster has resolved their spelling.
TARGETS = [Target(namespace="staging", name="*").model_copy(update={"kind": tuple(RECIPES)})]
BOUNDS = (3, 8)
ALL = 4
"""No step has more writes."""

counts = st.integers(0, 12)
dues = st.one_of(
    st.sampled_from([0, "original", "50%", "200%"]),
    counts,
    st.builds(dict, min=counts),
    st.builds(dict, max=counts),
    # Share bounds, and the like of a ramp's steps.
    st.sampled_from(["33.33%", {"min": "200%"}, {"min": "120%", "max": 10}, {"min": 2, "max": "40%"}]),
)
# How many of a step's writes arrive before the process dies.
arrivals = st.sampled_from([ALL, ALL, 1, 2, 3])


class History(RuleBasedStateMachine):
    @initialize(
        kind=st.sampled_from(list(RECIPES)),
        original=st.integers(1, 12),
        start=st.sampled_from(["plain", "plain", "downscaled", HPA, SCALED_OBJECT]),
    )
    def create(self, kind, original, start):
        self.api, self.now, self.owner = StandIn(kind, original, recipe := RECIPES[kind]), NOW, "me"
        self.is_switch = recipe is not None and recipe.count is None
        self.possible = {1 if self.is_switch else original}
        """The first original, and each count that someone had the right to put in its place."""
        if self.is_switch or (recipe and start == "downscaled"):
            start = "plain"
        if start == "downscaled":
            self.api.edit({"metadata": {"annotations": {SAVED: str(original)}}, "spec": {"replicas": 0}}, "downscaler")
        elif start != "plain":
            self.api.add_autoscaler(start, BOUNDS)
            self.api.edit({"spec": {"replicas": 4}}, "kube-controller-manager")
        self.run_pass("original", ALL)

    @rule(due=dues, arrive=arrivals)
    def run_pass(self, due, arrive):
        self.api.apply(plan_step(self.scaler(due), self.workload, None), arrive)

    @rule(due=dues)
    def hand_over(self, due):
        heir = replace(self.scaler(due), name=f"{self.owner}+", owner=f"{self.owner}+")
        self.api.apply(plan_step(self.scaler(0, leaving=True), self.workload, None, [heir]), ALL)
        self.owner = heir.owner

    @rule(verb=st.sampled_from(list(Verb)), replicas=st.sampled_from([None, None, 1, 9]), arrive=arrivals)
    def override(self, verb, replicas, arrive):
        override = Override(verb, self.now, self.now + timedelta(hours=2), replicas=replicas)
        step = plan_override(override, self.api.without_stack(), None)
        assert verb is not Verb.WAKE or step.change >= 0
        assert verb not in (Verb.HOLD, Verb.RESUME) or not step.rescales
        self.api.apply(step, arrive)

    @rule(hours=st.integers(1, 3))
    def wait(self, hours):
        self.now += timedelta(hours=hours)

    @rule()
    def exclude_or_include(self):
        self.api.edit({"metadata": {"labels": {EXCLUDE: None if EXCLUDE in self.workload.labels else "1"}}}, "kubectl")

    @precondition(lambda self: self.workload.autoscaler is None and not self.is_switch)
    @rule(count=st.sampled_from([0, 1, 20]), manager=st.sampled_from(["kubectl", "helm"]))
    def scale(self, count, manager):
        if count == self.api.raw["spec"]["replicas"]:
            return
        saved = StateLabels.read(self.workload.labels).original
        if saved is None:
            self.possible = {count}
        elif manager == "helm" or count > saved or "paused" in self.api.raw["spec"]:
            self.possible.add(count)
        self.api.edit({"spec": {"replicas": count}}, manager)

    @invariant()
    def a_destroy_would_give_the_original_back(self):
        self.assert_released(self.after(plan_step(self.scaler(0, leaving=True), self.workload, None)))

    @invariant()
    def so_would_a_release_without_a_stack(self):
        self.assert_released(
            self.after(plan_override(Override(Verb.RELEASE, self.now), self.api.without_stack(), None))
        )

    @invariant()
    def a_clean_pass_would_leave_nothing_for_the_next(self):
        for due in (0, "original"):
            end = self.after(step := plan_step(self.scaler(due), self.workload, None))
            assert step.failure is None
            assert not plan_step(self.scaler(due), end, None).writes
            assert due != 0 or step.action != "scale" or end.replicas == 0 or end.autoscaler.paused_at == "0"

    def assert_released(self, end):
        assert not end.labels.keys() & STATE_LABELS
        if end.content:
            assert (list(end.content.raw["spec"]), RECORD in end.annotations) == (["replicas"], False)
        if (autoscaler := end.autoscaler) is None:
            assert end.replicas in self.possible
        else:
            assert (effective(autoscaler), autoscaler.paused_at, autoscaler.labels) == (BOUNDS, None, {})
            assert end.replicas > 0

    def scaler(self, due, **fields):
        return replace(scaler(due, self.owner, TARGETS, **fields), now=self.now)

    def after(self, step):
        twin = copy.copy(self.api)
        twin.apply(step, ALL)
        return twin.workload

    @property
    def workload(self):
        return self.api.workload


TestHistory = History.TestCase
TestHistory.settings = settings(derandomize=True, deadline=None, max_examples=examples(200), stateful_step_count=20)
