"""The watcher of published scalers as a process."""

import contextlib
import os
from collections.abc import Callable
from datetime import timedelta

from tidescale.engine.engine import Engine
from tidescale.notify.settings import read_settings
from tidescale.published.records import Records
from tidescale.schedule.clock import read_clock
from tidescale.watcher.announcer import Announcer, announcing
from tidescale.watcher.endpoints import serving
from tidescale.watcher.log import log, log_start
from tidescale.watcher.published.loop import Loop
from tidescale.watcher.published.record_watcher import RecordWatcher
from tidescale.watcher.signals import ONE_REQUEST, interrupt, on_stop


def watch_published(connect: Callable[[Engine], Records], every: timedelta, listen: tuple[str, int] | None) -> bool:
    """On the main thread, until a signal. Returns whether the stop was clean.

    Records that cannot be listed at the start are an error. Every later problem is logged, and tried again.
    """
    with announcing(read_settings(os.environ), "`tidescale watch --published`") as announcer:
        return _watch(connect, every, listen, announcer)


def _watch(
    connect: Callable[[Engine], Records], every: timedelta, listen: tuple[str, int] | None, announcer: Announcer
) -> bool:
    frozen, engine = read_clock(os.environ).notice, Engine()
    try:
        with on_stop(interrupt):
            records = connect(engine)
            watcher = RecordWatcher(records)
    except KeyboardInterrupt:
        return True
    announcer.speak_for(f"the cluster at {records.cluster.identity.server}")
    loop = Loop(engine, records, watcher, every.total_seconds(), announcer)
    with on_stop(loop.stop, again_after=ONE_REQUEST), contextlib.closing(watcher), contextlib.ExitStack() as parts:
        url = listen and parts.enter_context(serving(*listen, loop.health, loop.metrics))
        namespace, server = records.namespace, records.cluster.identity.server
        text = f"watching the records in the namespace {namespace}, at {server}"
        log_start(text, url, frozen, namespace=namespace, server=server)
        is_clean = loop.run()
    if not is_clean:
        log.error("stopping before the last writes could be checked. See `tidescale status -A`.", event="notice")
    log.info("stopped", event="stopped")
    return is_clean
