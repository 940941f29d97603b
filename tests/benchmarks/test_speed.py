"""The benchmarks of speed run at their smallest. No time is asserted."""

import json

import pytest
from click.testing import CliRunner

from evis_cli.main import main


@pytest.mark.parametrize(
    ("line", "figure"),
    [
        ("imports --rows 50 --format parquet --database sqlite", "again.sqlite.seconds"),
        ("dashboard --searches 20 --database sqlite", "slowest_ms.sqlite"),
        ("service --part cycles --database sqlite --cycles 32 --rounds 1", "ratio.sqlite.32"),
        ("rollouts --only state --task open-drawer --kitchens 1 --rollouts 1", "speedup.state"),
        ("rollouts --only policy --kitchens 1 --rollouts 1", "policy.whole.same_outcomes"),
    ],
)
def test_a_benchmark_gives_its_figure(line, figure):
    result = CliRunner().invoke(main, f"bench {line} --json", catch_exceptions=False)
    assert json.loads(result.stdout)["figures"][figure] > 0
