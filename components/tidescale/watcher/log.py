"""The watcher's output: a line for each thing that happens, with the real time."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime

from tidescale.errors import printable
from tidescale.watcher.outcome import Level


@dataclass(frozen=True)
class Log:
    as_json: bool = False

    def say(self, level: Level, event: str, message: str, **details: object) -> None:
        time = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        if self.as_json:
            line = json.dumps({"time": time, "level": level, "event": event, "message": message, **details})
        else:
            line = f"{time} {'' if level == 'info' else f'{level}: '}{printable(message)}"
        print(line, flush=True)
