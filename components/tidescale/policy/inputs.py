"""A resource's inputs as Pulumi sends them to an analyzer, with its marks for unknown and secret values."""

from collections.abc import Mapping
from typing import Any

_SIGNATURE = "4dabf18193072939515e22adb298388d"
_SECRET = "1b47061264138c4ac30d75fd1eb44270"
# One for each type: a boolean, a number, text, a list, an asset, an archive and an object.
_UNKNOWNS = frozenset(
    {
        "1c4a061d-8072-4f0a-a4cb-0ff528b18fe7",
        "3eeb2bf0-c639-47a8-9e75-3b44932eb421",
        "04da6b54-80e4-46f7-96ec-b56ff0331ba9",
        "6a19a0b0-7e62-4c92-b797-7f8e31da9cc2",
        "030794c1-ac77-496b-92df-f27374a8bd58",
        "e48ece36-62e2-4504-bad9-02848725956a",
        "dd056dcd-154b-4c76-9bd3-c8f88648b5ff",
    }
)

UNKNOWN: Any = object()


class Inputs:
    """Remembers whether anything that was read is a secret."""

    def __init__(self, sent: Mapping[str, Any]) -> None:
        self._sent = sent
        self.secret = False

    def get(self, *path: str | int) -> Any:
        """None if it is absent. `UNKNOWN` stands for the value, or for any part of it, that is not known."""
        return self._plain(self._find(path))

    def text(self, *path: str | int) -> str | None:
        found = self.get(*path)
        return found if isinstance(found, str) and found else None

    def length(self, *path: str | int) -> int | None:
        """Of a list, without reading its items. None if it is not known."""
        found = self._find(path)
        return None if found is UNKNOWN else len(found) if isinstance(found, list) else 0

    def _find(self, path: tuple[str | int, ...]) -> Any:
        value = self._opened(self._sent)
        for step in path:
            if isinstance(value, Mapping):
                value = self._opened(value.get(step))
            elif isinstance(value, list) and isinstance(step, int):
                value = self._opened(value[step])
            elif value is not UNKNOWN:
                return None
        return value

    def _opened(self, value: Any) -> Any:
        while isinstance(value, dict) and value.get(_SIGNATURE) == _SECRET:
            self.secret = True
            value = value.get("value")
        return UNKNOWN if isinstance(value, str) and value in _UNKNOWNS else value

    def _plain(self, value: Any) -> Any:
        value = self._opened(value)
        if isinstance(value, dict):
            return {key: self._plain(inner) for key, inner in value.items()}
        return [self._plain(inner) for inner in value] if isinstance(value, list) else value


def is_known(value: object) -> bool:
    if isinstance(value, dict | list):
        return all(map(is_known, value.values() if isinstance(value, dict) else value))
    return value is not UNKNOWN
