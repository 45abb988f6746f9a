"""Decides whether a provider's `read` may write. Pulumi calls it for previews too, and does not say which it is.

A preview that scales production is the worst fault that tidescale can have, so in doubt it only observes.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto

from tidescale.resources.cli_process import Cli

SETTING = "TIDESCALE_REFRESH"
CONFIRMING = "confirming this refresh will scale these, whatever the prompt says."


class May(Enum):
    WRITE = auto()
    OBSERVE = auto()
    NOTHING = auto()
    """The read belongs to another command, whose own steps preview and apply."""


@dataclass(frozen=True)
class Consent:
    may: May
    notice: str | None = None
    prompts: bool = False
    """The user is about to be asked, and a yes leads to writes."""


def only_observes(environ: Mapping[str, str]) -> bool:
    """Whether no refresh in that environment writes, whatever its command line."""
    return environ.get(SETTING, "").strip().lower() not in ("", "apply")


def consent(cli: Cli | None, environ: Mapping[str, str], follows_preview: Callable[[], bool | None]) -> Consent:
    if cli is not None and cli.line.command is None:
        return _observe("the Pulumi command is not understood. To scale, put `refresh` right after `pulumi`")
    if cli is not None and cli.line.command != "refresh":
        return Consent(May.NOTHING)
    setting = environ.get(SETTING, "").strip().lower()
    if setting == "observe":
        return _observe(f"{SETTING}=observe is set")
    if setting not in ("", "apply"):
        return _observe(f"{SETTING} is {environ[SETTING]!r}, but must be observe, apply or unset")
    if cli is None:
        if setting == "apply":
            return Consent(May.WRITE)
        return _observe(
            "the Pulumi command cannot be seen from its provider, so this may be a preview. "
            f"To scale, run `{SETTING}=apply pulumi refresh --yes --skip-preview`"
        )
    if _may_be_set(cli, "preview-only"):
        return Consent(May.OBSERVE)
    if _may_be_set(cli, "expect-no-changes"):
        return _observe("--expect-no-changes is set")
    if _is_set(cli, "skip-preview"):
        return Consent(May.WRITE)

    second_step = follows_preview()
    if second_step:
        return Consent(May.WRITE)
    if second_step is None:
        return _observe(
            "the preview step cannot be told from the real one without a private temporary folder. "
            "Set TMPDIR to one, or add --skip-preview"
        )
    if "skip-preview" in cli.line.doubtful:
        return _observe("--skip-preview follows an unknown flag, and may be its value. Put --skip-preview first")
    confirmed = cli.line.switches.get("yes") or _is_true(cli.environ.get("PULUMI_SKIP_CONFIRMATIONS"))
    return Consent(May.OBSERVE, prompts=not confirmed)


def _observe(cause: str) -> Consent:
    return Consent(May.OBSERVE, f"only observing, because {cause}.")


def _may_be_set(cli: Cli, switch: str) -> bool:
    if switch in cli.line.switches:
        return cli.line.switches[switch] or switch in cli.line.doubtful
    return _is_true(_option(cli, switch))


def _is_set(cli: Cli, switch: str) -> bool:
    if switch in cli.line.switches:
        return cli.line.switches[switch] and switch not in cli.line.doubtful
    # An older CLI ignores the variable, and runs a preview after all.
    return cli.reads_options and _is_true(_option(cli, switch))


def _option(cli: Cli, switch: str) -> str | None:
    return cli.environ.get("PULUMI_OPTION_" + switch.upper().replace("-", "_"))


def _is_true(value: str | None) -> bool:
    return (value or "").lower() in ("1", "true")
