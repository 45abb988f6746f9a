"""Random histories of one workload, played against the planners alone."""

from dataclasses import replace
from datetime import timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.plan.observed import NOW, scaler, workload
from tidescale.plan.autoscaling import effective
from tidescale.plan.downscaler import SAVED, Leftover
from tidescale.plan.marks import Marks
from tidescale.plan.override import Override, Verb, plan_override
from tidescale.plan.planner import plan_step
from tidescale.plan.workload import HPA, SCALED_OBJECT, Autoscaler, Writer

US = (Writer("tidescale"),)
CUSTOM = "Rollout.argoproj.io"

counts = st.integers(0, 12)
dues = st.one_of(
    st.sampled_from([0, "original", "50%", "200%"]),
    counts,
    st.builds(dict, min=counts),
    st.builds(dict, max=counts),
)
# How many of a step's writes arrive before the process dies. None has more than four.
arrive = st.sampled_from([4, 4, 1, 2, 3])
events = st.one_of(
    st.tuples(st.just("run_pass"), dues, arrive),
    st.tuples(st.just("override"), st.sampled_from(list(Verb)), st.sampled_from([None, None, 1, 9]), arrive),
    st.tuples(st.just("wait"), st.integers(1, 3)),
    st.tuples(st.just("scale"), st.sampled_from([0, 1, 20]), st.sampled_from(["kubectl", "helm"])),
)
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=400)


class History:
    def __init__(self, start, original):
        self.workload, self.now = start, NOW
        self.possible = {original}
        """The first original, and each count that someone had the right to put in its place."""
        self.run_pass("original", 4)

    def run_pass(self, due, arrive):
        self.write(plan_step(replace(scaler(due), now=self.now), self.workload, None), arrive)

    def override(self, verb, replicas, arrive):
        override = Override(verb, self.now, self.now + timedelta(hours=2), replicas=replicas)
        step = plan_override(override, self.workload, None)
        assert verb is not Verb.WAKE or step.change >= 0
        assert verb not in (Verb.HOLD, Verb.RESUME) or not step.rescales
        self.write(step, arrive)

    def wait(self, hours):
        self.now += timedelta(hours=hours)

    def scale(self, count, manager):
        if count == self.workload.replicas:
            return
        saved = Marks.read(self.workload.labels).original
        if saved is None:
            self.possible = {count}
        elif manager == "helm" or count > saved:
            self.possible.add(count)
        self.workload = replace(self.workload, replicas=count, writers=(Writer(manager),))

    def write(self, step, arrive):
        """In the order of `Cluster.write`."""
        states = [self.workload]
        if step.writes_autoscaler:
            states.append(replace(states[-1], autoscaler=step.autoscaler))
        moves = step.replicas != self.workload.replicas
        if moves and self.workload.kind == CUSTOM:
            pending = Marks("me", step.replicas if step.marks.original is None else step.marks.original)
            leftover = None if SAVED in step.dropped else self.workload.leftover
            states.append(replace(states[-1], labels=pending.onto(self.workload.labels), leftover=leftover))
            states.append(replace(states[-1], replicas=step.replicas, writers=US))
        if step.writes_workload:
            states.append(replace(step.result, writers=US) if moves else step.result)
        self.workload = states[: arrive + 1][-1]

    def play(self, events):
        for name, *arguments in events:
            getattr(self, name)(*arguments)
        self.override(Verb.RELEASE, None, 4)
        assert self.workload.labels == {}
        return self.workload


@seeded
@given(st.sampled_from(["Deployment", CUSTOM]), st.integers(1, 12), st.booleans(), st.lists(events, max_size=12))
def test_a_release_after_any_history_gives_back_the_original(kind, original, downscaled, events):
    start = workload(kind=kind, replicas=original)
    history = History(replace(start, replicas=0, leftover=Leftover(str(original))) if downscaled else start, original)
    assert history.play(events).replicas in history.possible


@seeded
@given(
    st.sampled_from(["Deployment", CUSTOM]),
    st.sampled_from([HPA, SCALED_OBJECT]),
    st.lists(events.filter(lambda event: event[0] != "scale"), max_size=12),
)
def test_a_release_after_any_history_gives_back_an_autoscalers_bounds_and_leaves_it_awake(kind, sort, events):
    autoscaler = Autoscaler(sort, "staging", "web", "autoscaler", "1", (kind, "web"), (3, 8))
    end = History(workload(kind=kind, replicas=4, autoscaler=autoscaler), 4).play(events)
    assert (effective(end.autoscaler), end.autoscaler.paused_at, end.autoscaler.labels) == ((3, 8), None, {})
    assert end.replicas > 0
