"""One provider process, which serves one step of one Pulumi command for all of the stack's scalers."""

import os
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import NamedTuple

from pulumi import dynamic

from tidescale.collector import tune_gc
from tidescale.engine.engine import Engine
from tidescale.errors import TidescaleError, printable
from tidescale.plan.step import Step
from tidescale.resources.cli_process import parallelism, stop_with_cli
from tidescale.resources.host_threads import widen_host
from tidescale.resources.slots import Slots
from tidescale.schedule.clock import read_clock
from tidescale.stack import state
from tidescale.stack.state import Props


class PassOutcome(NamedTuple):
    """Of a pass that writes."""

    name: str
    outputs: Props
    failures: list[str]
    steps: tuple[Step, ...] = ()


ENGINE = Engine()
SLOTS: Slots[PassOutcome] = Slots(lambda: min(parallelism(), widen_host()))

_printing = threading.Lock()
_said: set[object] = set()


class Provider(dynamic.ResourceProvider):
    serialize_as_secret_always = False

    def configure(self, req: dynamic.ConfigureRequest) -> None:
        stop_with_cli()
        widen_host()
        tune_gc()


def say(lines: Iterable[str], once: object = None) -> None:
    """Print lines together. Those with the same `once` are printed a single time in this process."""
    with _printing:
        if once is None or once not in _said:
            _said.add(once)
            # Pulumi would take `<{%fg 1%}>` in a quoted annotation for a change of colour.
            text = "".join(f"{printable(line)}\n" for line in lines).replace("<{%", "<{ %")
            sys.stdout.buffer.write(text.encode())
            sys.stdout.flush()


def warn(name: str, text: str) -> None:
    line = f"warning: tidescale {name}: {text}"
    say([line], once=line)


def now() -> datetime:
    clock = read_clock(os.environ)
    if clock.notice:
        say([f"warning: tidescale: {clock.notice}"], once=clock.notice)
    return clock.now


def is_on(variable: str) -> bool:
    return os.environ.get(variable, "").strip().lower() in ("1", "t", "true", "yes")


def failure_text(name: str, failures: Iterable[str]) -> str:
    return "\n".join([f"the scaler {name!r} did not finish its work:", *(f"  - {failure}" for failure in failures)])


# Pulumi prints the name of an exception's class in front of its message.
_Shown = type("tidescale", (Exception,), {"__module__": "builtins"})


@contextmanager
def call(*props: Props) -> Iterator[None]:
    """Surrounds each call from Pulumi. Our own errors leave it without a traceback; a bug keeps its own."""
    with SLOTS.held(), ENGINE.registry.working():
        try:
            for one in props:
                state.check_format(one)
            yield
        except TidescaleError as error:
            sys.tracebacklimit = 0
            raise _Shown(str(error)) from None
