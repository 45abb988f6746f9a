"""Python's garbage collector, as set for a process of our own that reads a whole fleet or cluster."""

import gc


def collect_seldom() -> None:
    # A page of objects makes about this many. None needs the collector, which would scan them all many times over.
    gc.set_threshold(50_000)
