import functools
import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests import tiny

every_model = pytest.mark.parametrize("kind", [*tiny.MODELS, "pairs"])


@functools.cache
def measured(kind):
    command = [sys.executable, "-m", "tests.models.replicas", kind]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True, cwd=Path(__file__).parents[2]).stdout)


@every_model
def test_two_replicas_give_the_update_of_one_for_the_same_global_batch(kind):
    results = measured(kind)
    assert results["update"] > 1e-3
    assert results["difference"] < 1e-3 * results["update"]


def test_replicas_draw_different_noise():
    first, second = measured("pairs")["noise"]
    assert not set(first) & set(second)


def test_an_overflow_on_the_second_replica_skips_the_step_on_both():
    results = measured("pairs")
    assert results["overflowed"] == 0
    assert set(results["scales"]) == {2.0**14}


@every_model
def test_a_replica_with_no_rows_does_not_spoil_logs_or_predictions(kind):
    results = measured(kind)
    one, two = results["losses"]
    assert two == pytest.approx(one, rel=0.05)
    assert results["predicted"] == [5, 5]
