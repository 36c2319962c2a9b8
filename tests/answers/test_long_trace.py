"""A trace that is long enough for the reader's helper threads. ThreadSanitizer runs this too."""

import json

import pytest

from answers.scenes import Program
from support.product import kernlap, view
from support.trace_writer import Trace

STEPS, KERNELS_PER_STEP, STEPS_PER_FRAME = 400, 40, 80
DURATIONS_NS = [100 * (1 + kernel) for kernel in range(KERNELS_PER_STEP)]


@pytest.fixture(scope="module")
def long_trace(tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / "trace"
    with Trace(path) as written:
        program = Program(written.process())
        for step in range(1, STEPS + 1):
            for kernel, duration in enumerate(DURATIONS_NS):
                program.launch(f"kernel {kernel}", duration)
            program.finish()
            if step % STEPS_PER_FRAME == 0:
                program.process.flush()
    return path


def summary_of(trace, *flags):
    return json.loads(kernlap("report", trace, "--format", "json", *flags).stdout)


@pytest.mark.parametrize(("flags", "steps"), [((), STEPS), (("--step", "100-299"), 200)])
def test_each_view_gets_each_task_once(long_trace, flags, steps):
    summary = summary_of(long_trace, *flags)
    expected = {f"kernel {i}": (steps, steps * each) for i, each in enumerate(DURATIONS_NS)}
    for name in ("kernels", "kernel_sizes"):
        assert {row["name"]: (row["count"], row["total_ns"]) for row in summary[name]} == expected
    assert [(row["tasks"], row["device_ns"]) for row in summary["steps"]] == steps * [
        (KERNELS_PER_STEP, sum(DURATIONS_NS))
    ]


def test_views_that_run_together_give_what_each_gives_alone(long_trace):
    summary = summary_of(long_trace)
    for name in ("limits", "idle", "waits", "first_step", "nodes", "devices"):
        assert summary[name] and summary[name] == view(long_trace, name), name
