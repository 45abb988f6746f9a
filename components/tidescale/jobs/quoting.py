"""Keeps users' text as text in each of the languages that a job is written in."""

import shlex
import sys
from collections.abc import Iterable

import yaml

from tidescale.errors import InputError


def scalar(text: str) -> str:
    """For YAML, on one line of ASCII."""
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InputError(f"{text!a} is not UTF-8, so no job can name it. Rename it.") from None
    return yaml.safe_dump(text, default_style='"', width=sys.maxsize).strip()


def sequence(texts: Iterable[str]) -> str:
    return f"[{', '.join(map(scalar, texts))}]"


def shell_line(words: Iterable[str]) -> str:
    """The quotes close and reopen after each `$`: GitHub reads `${{`, and GitLab `$[[`, before any shell does."""
    return shlex.join(words).replace("$", "$''")


def container_word(word: str) -> str:
    """The kubelet replaces `$(NAME)` in a container's command, and reads `$$` as `$`."""
    return word.replace("$", "$$")
