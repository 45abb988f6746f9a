"""Finds an HAProxy for the tests: the one on the PATH, or else Debian's. Run with the Python of `.venv`."""

import subprocess
import sys

from tidescale.sandbox import SandboxError
from tools.debian import DebianProgram

_HAPROXY = DebianProgram("haproxy", ("haproxy",), "-v")
find = _HAPROXY.find


def main() -> int:
    try:
        program = _HAPROXY.get()
    except (SandboxError, OSError, subprocess.SubprocessError) as error:
        print(f"Could not get HAProxy: {error}\nPut haproxy 2.6 or later on the PATH.", file=sys.stderr)
        return 1
    print(f"HAProxy is {program}")
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
