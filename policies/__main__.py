"""tidescale's policies. Their levels and settings are in config.json, for `--policy-pack-config`."""

import sys

try:
    from tidescale.policy.pack import serve
except ModuleNotFoundError as error:
    sys.exit(f"{error} in {sys.executable}. Run Pulumi in an environment that has tidescale with its extra `policy`.")

serve()
