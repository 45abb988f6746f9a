"""tidescale's policies. Their levels and settings are in config.json."""

import sys
from pathlib import Path

try:
    from tidescale.policy.pack import serve
except ModuleNotFoundError as error:
    sys.exit(f"{error} in {sys.executable}. Run Pulumi in an environment that has tidescale with its extra `policy`.")

serve(Path(__file__).with_name("config.json"))
