"""The pass that each Pulumi command runs, from a scaler's stored properties to its outputs."""

import functools
import os
import time
from dataclasses import replace

from pulumi import contains_unknowns

from tidescale.engine.balancer import with_status
from tidescale.engine.engine import REBIND, Mode
from tidescale.engine.report import Report
from tidescale.engine.scopes import vacated
from tidescale.engine.stored import History, StoredScaler
from tidescale.errors import InputError, TidescaleError
from tidescale.kube.connection import ClusterRef
from tidescale.kube.errors import ClusterError, WrongClusterError
from tidescale.notify import spool
from tidescale.notify.news import Outages, changes_of, failure, failures_of
from tidescale.plan.original import count_due
from tidescale.plan.planner import MISSING
from tidescale.plan.step import Step
from tidescale.plan.target import scopes
from tidescale.resources.binding import recorded_for
from tidescale.resources.cli_process import cli_process, find_cli
from tidescale.resources.consent import CONFIRMING, May, consent
from tidescale.resources.declared_order import RefreshOrder
from tidescale.resources.notes import follows_preview
from tidescale.resources.provider_process import ENGINE, PassOutcome, failure_text, is_on, now, say, warn
from tidescale.resources.publishing import with_record
from tidescale.resources.waiting import without_blocking
from tidescale.stack import outputs, searched, state
from tidescale.stack.state import DECLARED_OUTPUTS, DUE_OUTPUTS, PASS_OUTPUTS, SCALING_INPUTS, Props, pick

_OLDEST_LIST = 10.0
_OBJECTS = ("targets", "balancer")
_PLANNED = ("schedule", "presets", "custom_hours", "targets", "declared")
_DROPPED = (
    "Unless this refresh had --target '**:Scaling::**', pulumi-kubernetes has also dropped from the stack every "
    "object that it did not find there. Restore the stack's previous state before the next `pulumi up`."
)


def command_is(command: str) -> bool:
    cli = find_cli()
    return cli is not None and cli.line.command == command


def _pass(
    mode: Mode,
    scaler: StoredScaler,
    since: float,
    *,
    wait: bool = False,
    edited: bool = False,
    replanned: bool = False,
    manifest: Props | None = None,
) -> Report:
    report = ENGINE.run(scaler, now(), mode, max(since, time.monotonic() - _OLDEST_LIST))
    cluster = ENGINE.connect(scaler.cluster)
    report = with_status(cluster, report, wait=wait, edited=edited)
    if scaler.spec.capacity is None:
        return report
    # Most stacks never need the capacity model, and so do not wait for it to be imported.
    from tidescale.resources.capacity import with_capacity

    return with_capacity(cluster, report, since, manifest, replanned)


class Up:
    """A scaler in `pulumi up`, between its stored properties and its new inputs."""

    def __init__(self, olds: Props, news: Props, since: float) -> None:
        self._olds, self._news, self._since = olds, news, since
        scaler, history = state.read_scaler(news, olds), _history(olds, news.get("searched"))
        if olds:
            # An `up` that did not finish went there. Until a pass has seen them, they count as having our workloads.
            unseen = state.read_scopes(searched.without(news.get("searched"), olds.get("searched")))
            history = replace(history, held=history.held | (unseen - scopes(scaler.spec.targets)))
        self.scaler = replace(scaler, history=history)

    def run(self, mode: Mode) -> Report:
        olds, news = self._olds, self._news
        # Only an update waits for a load balancer. After a refresh, the next one tells how it went.
        edited = bool(olds) and (bool(olds.get("failures")) or pick(olds, _OBJECTS) != pick(news, _OBJECTS))
        replanned = _is_replanned(olds, news)
        run = functools.partial(_pass, mode, wait=mode is Mode.APPLY, edited=edited, replanned=replanned)
        return with_record(self.scaler, news, olds, mode, self._since, run)

    def reason_to_stop(self) -> str | None:
        """Why an update with `capacity="fail"` must not go on.

        Only an edit is stopped, which leaves the old schedule running. Without one, or for a workload that has just
        been created and has no other schedule, stopping would hold a count back: that pass scales, and then fails.
        """
        olds, news, spec = self._olds, self._news, self.scaler.spec
        if spec.capacity != "fail" or not _is_replanned(olds, news):
            return None
        if spec.declared and olds.get("targets") != news["targets"]:
            return None

        def shortage() -> str | None:
            try:
                found = Up({}, news, self._since).run(Mode.OBSERVE).capacity
            except ClusterError:
                return None
            return found.text if found and found.is_shortage else None

        if shortage() is None:
            return None
        # It has counted the workloads of scalers that Pulumi has not presented yet, which may turn out to keep them.
        ENGINE.registry.wait_for_others()
        return shortage()

    def outputs(self) -> Props:
        """Applies. Failures are an output, for the component to raise, or the pass would drop out of the stack."""
        own, *others = without_blocking(self.scaler.spec, self._outcome)
        failures = own.failures + [f"the scaler {one.name!r}: {text}" for one in others for text in one.failures]
        kept = {**pick(self._olds, PASS_OUTPUTS), **pick(self._news, SCALING_INPUTS), "left_to": None}
        return kept | own.outputs | outputs.of_failures(failures, time.time())

    def _outcome(self, mode: Mode) -> PassOutcome:
        spec = self.scaler.spec
        try:
            report = self.run(mode)
        except ClusterError as error:
            return PassOutcome(spec.name, outputs.of_due(spec.at(now()).due), [str(error)])
        if mode is Mode.APPLY:
            say(report.lines())
        found = vacated(ENGINE.connect(self.scaler.cluster), report, self.scaler.history.searched)
        cleared = {"cleared": searched.cleared(self._olds, self._news, found) or None}
        return PassOutcome(spec.name, _results(report, self._news) | cleared, report.all_failures())


def _history(outputs: Props, entries: list[Props] | None) -> History:
    return state.read_history(outputs, searched.without(entries, outputs.get("cleared")))


def _is_replanned(olds: Props, news: Props) -> bool:
    return pick(olds, _PLANNED) != pick(news, _PLANNED)


def preview(olds: Props, news: Props, stand_in: str, manifest: Props | None) -> Report | None:
    """The inputs that come from the binding and the owner are unknown while those are to be created or updated."""
    name = news["name"]
    owner = news["owner"] if isinstance(news["owner"], str) else stand_in
    inputs = {**news, "owner": owner, "cluster": None, "searched": None}
    if contains_unknowns(news.get("balancer")):
        inputs["balancer"] = None
    if not olds and news.get("declared") and contains_unknowns(news["targets"]):
        inputs["targets"] = []  # the workload's name is not known, but its count is
    if contains_unknowns(inputs):
        unknown = ", ".join(key for key in SCALING_INPUTS if contains_unknowns(inputs.get(key)))
        say([f"tidescale {name}: cannot tell yet what will change, because this is not known yet: {unknown}"])
        return None
    connection = state.read_connection(news)
    recorded = recorded_for(connection) if contains_unknowns(news["cluster"]) else state.read_identity(news)
    if recorded is None and olds and not is_on(REBIND):
        recorded = state.read_identity(olds)
    history = _history(olds, olds.get("searched") if contains_unknowns(news["searched"]) else news["searched"])
    try:
        cluster = ClusterRef(connection.overridden(), recorded)
        stored = replace(state.read_scaler(inputs, olds, cluster), history=history)
        found = ClusterRef(cluster.connection, ENGINE.connect(cluster).identity)
        ENGINE.registry.announce(replace(stored, cluster=found), now())
        # A preview creates nothing, so any list of this command is as good as a new one.
        run = functools.partial(_pass, Mode.PREVIEW, replanned=_is_replanned(olds, inputs), manifest=manifest)
        report = with_record(stored, inputs, olds, Mode.PREVIEW, 0, run)
    except ClusterError as error:
        warn(name, f"cannot preview: {error}")
        return None
    # Only an edit is refused, so that an object which has come since holds up no other deploy.
    if (refusals := report.all_refusals()) and _is_replanned(olds, inputs):
        raise TidescaleError("\n".join([f"the scaler {name!r} is refused:", *(f"  - {one}" for one in refusals)]))
    scaler, lines = report.scaler, list(report.lines())
    if scaler.declared and not report.steps and olds.get("targets") != news["targets"]:
        born = count_due(scaler.due.replicas, scaler.declared.replicas_at_birth)
        verb = "would be created with" if scaler.targets else "would run"
        lines = [f"tidescale {name}: {verb} {born} replicas ({scaler.reason})"]
        lines += [f"  {change}" for change in report.published]
        warnings = [*report.warnings, report.capacity.text] if report.capacity else report.warnings
        lines += [f"warning: tidescale {name}: {text}" for text in warnings if not text.endswith(MISSING)]
    say(lines, once=(Mode.PREVIEW, owner))
    return report


def has_work(olds: Props, report: Report) -> bool:
    compared = (*DUE_OUTPUTS, *DECLARED_OUTPUTS)
    fresh = olds | outputs.of_due(report.scaler.due) | outputs.of_declared(report.as_applied(), olds.get("declared"))
    outdated = pick(olds, compared) != pick(fresh, compared) or outputs.warned_of(report) not in (
        None,
        olds.get("warned"),
    )
    return bool(report.writes or report.all_failures() or olds.get("failures") or olds.get("left_to") or outdated)


def _results(report: Report, props: Props) -> Props:
    return (
        outputs.of_due(report.scaler.due)
        | outputs.of_report(report)
        | outputs.of_declared(report, props.get("declared"))
    )


def refresh(props: Props) -> Props:
    name, owner, process = props["name"], props["owner"], cli_process()
    allowed = consent(find_cli(), os.environ, lambda: follows_preview(process, owner) if process else None)
    if allowed.may is May.NOTHING:
        return {}
    if allowed.notice:
        say([f"warning: tidescale: {allowed.notice}"], once=allowed.notice)
    try:
        scaler = _refreshed_scaler(props)
    except InputError as error:
        if allowed.may is May.WRITE:
            spool.leave([failure(str(error), name)])
            raise TidescaleError(failure_text(name, [str(error)])) from None
        warn(name, f"cannot preview: {error}")
        return {}
    if allowed.may is not May.WRITE:
        return _refresh_pass(props, Mode.PREVIEW, prompts=allowed.prompts).outputs

    def run(mode: Mode) -> PassOutcome:
        return _ORDER.outcome(props) if mode is Mode.APPLY else _refresh_pass(props, mode)

    outcomes = without_blocking(scaler.spec, run, lambda: _ORDER.has_waited(owner))
    spool.leave([problem for one in outcomes for problem in failures_of(one.name, one.steps, one.failures)])
    if failed := [failure_text(one.name, one.failures) for one in outcomes if one.failures]:
        raise TidescaleError("\n".join(failed))
    return {"left_to": None} | outcomes[0].outputs | outputs.of_failures([], 0)


def _refreshed_scaler(props: Props) -> StoredScaler:
    # An `up` that failed may not have got as far as its former targets.
    history = _history(props, props.get("searched") if props.get("failures") else None)
    return replace(state.read_scaler(props, props), history=history)


def _refresh_pass(props: Props, mode: Mode, since: float = 0, *, prompts: bool = False) -> PassOutcome:
    name, scaler = props["name"], _refreshed_scaler(props)
    try:
        if command_is("refresh"):
            ENGINE.registry.announce(scaler, now())
        report = with_record(scaler, props, props, mode, since, functools.partial(_pass, mode))
    except TidescaleError as error:
        if mode is Mode.PREVIEW:
            warn(name, f"cannot preview: {error}")
        dropped = [_DROPPED] if isinstance(error, WrongClusterError) and scaler.spec.declared else []
        return PassOutcome(name, {}, [str(error), *dropped])
    lines = list(report.lines())
    if prompts and report.writes:
        lines.append(f"warning: tidescale {name}: {CONFIRMING}")
    if mode is not Mode.OBSERVE:
        say(lines, once=(mode, props["owner"]))
    if mode is Mode.APPLY and spool.is_wanted():
        spool.leave(Outages().of(report, ENGINE.connect(scaler.cluster)), changes_of(report))
    return PassOutcome(name, _results(report, props), report.all_failures(), report.steps)


def _planned_steps(props: Props) -> tuple[Step, ...]:
    try:
        return ENGINE.run(_refreshed_scaler(props), now(), Mode.OBSERVE, time.monotonic() - _OLDEST_LIST).steps
    except TidescaleError:  # its pass fails with that
        return ()


_ORDER = RefreshOrder(_planned_steps, lambda props, since: _refresh_pass(props, Mode.APPLY, since))
