"""The shipped alert rules, judged by the real promtool."""

import json
import subprocess
from pathlib import Path

from tools.debian import DebianProgram

RULES = Path(__file__).parents[2] / "examples" / "alerts.yaml"
PROMTOOL = DebianProgram("promtool", ("promtool", "prometheus"), "--version")
# A sample a minute.
CASES: list[tuple[dict[str, str], str, list[str]]] = [
    ({'tidescale_healthy{job="a",pod="1"}': "1x30", 'tidescale_failed_wakes{job="a",scaler="s"}': "0x30"}, "30m", []),
    ({'tidescale_healthy{job="a",pod="1"}': "1x9 stale", 'tidescale_healthy{job="a",pod="2"}': "_x12 1x30"}, "30m", []),
    ({}, "30m", ["TidescaleRunnerDead"]),
    (
        {'tidescale_healthy{job="a"}': "1x9 stale", 'tidescale_healthy{job="b"}': "1x30"},
        "16m",
        ['TidescaleRunnerDead job="a"'],
    ),
    ({'tidescale_healthy{job="a"}': "1x9 0x30"}, "16m", ['TidescaleRunnerFailing job="a"']),
    (
        {'tidescale_healthy{job="a"}': "1x30", 'tidescale_failed_wakes{job="a",scaler="s"}': "0x9 2x30"},
        "13m",
        ['TidescaleWakeFailed job="a" scaler="s"'],
    ),
]


def test_each_alert_fires_for_its_fault_and_none_for_a_sound_or_a_restarted_runner(tmp_path: Path) -> None:
    def firing(alert: str) -> dict[str, object]:
        name, *labels = alert.split()
        own = [f'alertname="{name}"', 'alertstate="firing"', 'severity="critical"', *labels]
        return {"labels": f"ALERTS{{{','.join(own)}}}", "value": 1}

    tests = [
        {
            "input_series": [{"series": name, "values": values} for name, values in series.items()],
            "interval": "1m",
            "promql_expr_test": [
                {"expr": 'ALERTS{alertstate="firing"}', "eval_time": at, "exp_samples": list(map(firing, alerts))}
            ],
        }
        for series, at, alerts in CASES
    ]
    (file := tmp_path / "cases.yaml").write_text(json.dumps({"rule_files": [str(RULES)], "tests": tests}))
    subprocess.run([PROMTOOL.get(), "check", "rules", RULES], check=True)
    subprocess.run([PROMTOOL.get(), "test", "rules", file], check=True)
