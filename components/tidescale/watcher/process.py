"""The watcher as a process: its start, its signals and its end."""

import contextlib
import os
import time
from dataclasses import dataclass
from datetime import timedelta

import psutil

from tidescale.notify.settings import read_settings
from tidescale.resources.consent import SETTING, only_observes
from tidescale.schedule.clock import read_clock
from tidescale.stack.cli import end_process, full_stack_name
from tidescale.stack.export import deployed_scalers
from tidescale.watcher.announcer import Announcer, announcing
from tidescale.watcher.endpoints import serving
from tidescale.watcher.log import log, log_start
from tidescale.watcher.loop import Loop
from tidescale.watcher.refresher import Refresher
from tidescale.watcher.scheduler import RefreshScheduler
from tidescale.watcher.signals import interrupt, on_stop
from tidescale.watcher.stack_reader import StackReader, StackState
from tidescale.watcher.work_queue import WorkQueue


@dataclass(frozen=True)
class Settings:
    stack: str | None
    every: timedelta
    poll: timedelta
    timeout: timedelta
    listen: tuple[str, int] | None


def watch(settings: Settings) -> bool:
    """In the project's folder, on the main thread, until a signal. Returns whether the stop was clean.

    A stack that cannot be read at the start is an error. Every later problem is logged, and tried again.
    """
    observing = only_observes(os.environ)
    with announcing(read_settings({} if observing else os.environ), "`tidescale watch`") as announcer:
        return _watch(settings, observing, announcer)


def _watch(settings: Settings, observing: bool, announcer: Announcer) -> bool:
    frozen = read_clock(os.environ).notice
    try:
        with on_stop(interrupt):
            deployed = StackState(deployed_scalers(settings.stack))
            # By name from here on, so that a later `pulumi stack select` does not redirect us.
            stack = full_stack_name(settings.stack)
            refresher = Refresher(stack, settings.timeout, announcer.is_heard)
    except KeyboardInterrupt:
        return True
    every = settings.every.total_seconds()
    reader = StackReader(stack, settings.poll.total_seconds())
    announcer.speak_for(f"the stack {stack}")
    loop = Loop(refresher, reader, RefreshScheduler(every, WorkQueue(every if observing else None)), announcer)
    with on_stop(loop.stop), contextlib.ExitStack() as parts:
        url = settings.listen and parts.enter_context(serving(*settings.listen, loop.health, loop.metrics))
        names = [scaler.spec.name for scaler in deployed.scalers]
        text = f"watching the stack {stack}, with {len(names)} {'scaler' if len(names) == 1 else 'scalers'}"
        log_start(text, url, frozen, stack=stack, scalers=names)
        if observing:
            log.warning(f"{SETTING} is set, so refreshes only tell what they would change.", event="notice")
        parts.callback(_end_children, reader, psutil.Process().children(recursive=True))
        loop.run(deployed)
    log.info("stopped", event="stopped")
    return not refresher.may_have_left_a_lock


def _end_children(reader: StackReader, others: list[psutil.Process]) -> None:
    """An export or a kubeconfig's exec plugin may be under way. Neither holds a lock."""
    while True:
        reading = reader.is_alive()
        for child in psutil.Process().children(recursive=True):
            if child not in others:
                end_process(child)
        if not reading:
            return
        time.sleep(0.05)
