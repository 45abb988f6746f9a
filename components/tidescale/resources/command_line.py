"""Reads the Pulumi CLI's command line, as far as it tells a preview from the real thing."""

from collections.abc import Sequence
from dataclasses import dataclass, field

_COMMANDS = {
    "refresh": "refresh",
    "up": "up",
    "update": "up",
    "preview": "preview",
    "pre": "preview",
    "destroy": "destroy",
    "down": "destroy",
    "dn": "destroy",
    "watch": "watch",
    "import": "import",
}
_SHORT = {
    "C": "cwd",
    "Q": "fully-qualify-stack-names",
    "c": "config",
    "d": "debug",
    "e": "emoji",
    "f": "skip-preview",
    "j": "json",
    "m": "message",
    "p": "parallel",
    "s": "stack",
    "t": "target",
    "v": "verbose",
    "x": "exclude",
    "y": "yes",
}
# The global flags and those of `refresh`.
_WITH_VALUE = frozenset(
    """client coherence-window color config config-file cwd event-log exclude exec-agent exec-kind
    import-pending-creates memprofilerate message otel-traces output override-env parallel profiling stack target
    tracing tracing-header verbose""".split()  # noqa: SIM905
)
_SWITCHES = frozenset(
    """clear-pending-creates config-path copilot debug diff disable-integrity-checking emoji exclude-dependents
    expect-no-changes fully-qualify-stack-names json logflow logtostderr neo non-interactive preview-only run-program
    show-replacement-steps show-sames skip-config-validation skip-pending-creates skip-plugin-pre-install skip-preview
    suppress-outputs suppress-permalink suppress-progress target-dependents urns yes""".split()  # noqa: SIM905
)
_TRUE = ("1", "t", "true")


@dataclass(frozen=True)
class CommandLine:
    command: str | None
    """None if it is not one that runs providers, or cannot be told for certain."""
    switches: dict[str, bool]
    doubtful: frozenset[str] = frozenset()
    """Switches that follow an unknown flag, and so may be that flag's value."""
    values: dict[str, str] = field(default_factory=dict)
    """The last one of each flag that takes a value."""
    every_value: dict[str, list[str]] = field(default_factory=dict)


def read_command_line(arguments: Sequence[str]) -> CommandLine:
    """`arguments` are those after the program's name."""
    words: list[str | None] = []
    switches: dict[str, bool] = {}
    values: dict[str, list[str]] = {}
    doubtful: set[str] = set()
    after_unknown = False
    rest = iter(arguments)
    for argument in rest:
        if argument == "--":
            break
        if not argument.startswith("-") or argument == "-":
            words.append(None if after_unknown else argument)
            after_unknown = False
            continue
        flags = _flags(argument)
        for name, value in flags:
            if name in _WITH_VALUE:
                values.setdefault(name, []).append(next(rest, "") if value is None else value)
            elif name in _SWITCHES:
                switches[name] = value is None or value.lower() in _TRUE
                if after_unknown:
                    doubtful.add(name)
        name, value = flags[-1]
        after_unknown = value is None and name not in _WITH_VALUE | _SWITCHES
    command = _COMMANDS.get(words[0] or "") if words else None
    return CommandLine(
        command, switches, frozenset(doubtful), {name: all_[-1] for name, all_ in values.items()}, values
    )


def _flags(argument: str) -> list[tuple[str, str | None]]:
    if argument.startswith("--"):
        name, equals, value = argument[2:].partition("=")
        return [(name, value if equals else None)]
    flags: list[tuple[str, str | None]] = []
    for index, letter in enumerate(argument[1:], start=2):
        name, tail = _SHORT.get(letter, letter), argument[index:]
        if name not in _SWITCHES or tail.startswith("="):
            return [*flags, (name, tail.removeprefix("=") if tail else None)]
        flags.append((name, None))
    return flags
