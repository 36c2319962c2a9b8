import csv
import io
import json
import random

import pytest

from support.product import kernlap
from support.trace_writer import Trace

# The kernel `gemm` runs at two sizes, so its single launches have two peaks.
NETWORK = [("conv1", "conv", 400_000), ("fc1", "gemm", 900_000), ("fc2", "gemm", 60_000)]
NETWORK += [("act", "relu", 20_000)]


def write_run(path, *, seed=None, network=NETWORK, steps=40, slower=None, peak=4096, **options):
    """With a seed: 6% of jitter, outliers of up to 5 times, and a run off by up to `drift`."""
    chance = random.Random(seed)
    pace = 1 + chance.uniform(-1, 1) * options.get("drift", 0.04)

    def noisy(ns):
        if seed is None:
            return ns
        outlier = chance.uniform(1.5, 5) if chance.random() < 0.03 else 1
        return ns * pace * chance.lognormvariate(0, 0.06) * outlier

    with Trace(path) as trace:
        process = trace.process(program=options.get("program", "program"))
        queue = process.device(**options.get("device", {})).queue()
        now = 1000
        process.allocate(queue.device, peak, now)
        for step in range(steps):
            warm_up = 20 if step == 0 else 1
            times = [int(noisy(ns) * warm_up * (slower or {}).get(k, 1)) for _, k, ns in network]
            end = now + 100_000 + sum(times)
            context = process.step if options.get("has_steps", True) else process.scope
            with context(step if context == process.step else "loop", now, end):
                start = now + 100_000
                for (node, kernel, _), ns in zip(network, times, strict=True):
                    call_ns = int(noisy(5000))
                    with process.node(node, now, now + call_ns):
                        launch = (now + 1, now + 2)
                        if kernel == options.get("untimed"):
                            queue.task(kernel, launch=launch, status="untimed")
                        else:
                            queue.task(kernel, start, start + ns, launch=launch)
                    now, start = now + call_ns, start + ns
            now = max(end, now) + 1000
        if "loss" in options:
            process.loss(options["loss"], "the buffer was full", 7)
    return path


@pytest.fixture
def compare(tmp_path):
    """Gives the rows by measure and name."""

    def run(before, after, *flags, status=0):
        paths = write_run(tmp_path / "before", **before), write_run(tmp_path / "after", **after)
        result = kernlap("diff", *paths, "--format", "json", *flags, status=status)
        return {(row["measure"], row["name"]): row for row in json.loads(result.stdout)}

    return run


def having(rows, verdict):
    return {key for key, row in rows.items() if row["verdict"] == verdict}


@pytest.mark.parametrize("pair", range(10))
@pytest.mark.parametrize(("drift", "threshold"), [(0, "0"), (0.04, "10")])
def test_noise_passes(compare, pair, drift, threshold):
    """The spread alone must absorb jitter. Only the threshold can absorb an evenly slower run."""
    before, after = ({"seed": 2 * pair + side, "drift": drift} for side in (0, 1))
    rows = compare(before, after, "--fail-above", threshold)
    assert len(rows) == 13
    assert having(rows, "unchanged") | having(rows, "noisy") == rows.keys()


@pytest.mark.parametrize(("seed", "kernel"), list(enumerate(["conv", "gemm", "relu"] * 2)))
def test_a_kernel_30_percent_slower_is_flagged(compare, seed, kernel):
    after = {"seed": 200 + seed, "slower": {kernel: 1.3}}
    rows = compare({"seed": 100 + seed}, after, "--fail-above", "10", status=3)
    nodes = {("node_device", node) for node, name, _ in NETWORK if name == kernel}
    assert having(rows, "regression") - {("step", None)} == {("kernel", kernel)} | nodes


def test_values_are_medians_of_sums_per_step_without_the_first(compare):
    rows = compare({}, {"slower": {"gemm": 1.5}})
    assert list(rows)[:2] == [("step", None), ("kernel", "gemm")]
    row = rows["kernel", "gemm"]
    assert (row["per"], row["before_ns"], row["after_ns"]) == ("step", 960_000, 1_440_000)
    assert (row["change"], row["after_high_ns"], row["after_samples"]) == (0.5, 1_440_000, 39)
    assert (rows["step", None]["before_ns"], rows["step", None]["after_ns"]) == (1480000, 1960000)


@pytest.mark.parametrize(
    ("factor", "flags", "verdict", "status"),
    [
        (1.3, [], "regression", 0),
        (1.3, ["--fail-above", "29"], "regression", 3),
        (1.3, ["--fail-above", "31%"], "unchanged", 0),
        (1.04, [], "unchanged", 0),
        (1.04, ["--fail-above", "0"], "regression", 3),
        (1.01, ["--fail-above", "0"], "noisy", 0),
        (0.7, ["--fail-above", "5"], "improvement", 0),
    ],
)
def test_the_threshold(compare, factor, flags, verdict, status):
    rows = compare({}, {"slower": {"conv": factor}}, *flags, status=status)
    assert rows["kernel", "conv"]["verdict"] == verdict


def test_a_kernel_that_runs_more_often_is_a_regression(compare):
    rows = compare({}, {"network": [*NETWORK, ("act", "relu", 20_000)]})
    assert (rows["kernel", "relu"]["verdict"], rows["kernel", "relu"]["change"]) == (
        "regression",
        1,
    )


def test_new_and_vanished_rows_do_not_fail_the_gate(compare):
    rows = compare({}, {"network": [*NETWORK[:3], ("act", "gelu", 20_000)]}, "--fail-above", "5")
    assert having(rows, "new") == {("kernel", "gelu")}
    assert having(rows, "vanished") == {("kernel", "relu")}
    assert [rows["kernel", "gelu"][key] for key in ("before_ns", "after_ns")] == [None, 20_000]


def test_peak_memory(compare):
    row = compare({}, {"peak": 6144}, "--fail-above", "10", status=3)["memory", None]
    assert (row["before_bytes"], row["after_bytes"], row["change"]) == (4096, 6144, 0.5)


def test_only_the_chosen_measures_count(compare):
    rows = compare({}, {"peak": 6144}, "--fail-above", "10", "--only", "step,kernel")
    assert {measure for measure, _ in rows} == {"step", "kernel"}


def test_another_program_name_and_device_are_still_compared(compare):
    rows = compare({}, {"program": "rebuilt", "device": {"name": "other gpu"}})
    assert having(rows, "unchanged") == rows.keys()


def test_a_change_within_one_tick_is_noise(compare):
    coarse = {"device": {"resolution_ns": 30_000}}
    rows = compare(coarse, {**coarse, "slower": {"relu": 2, "conv": 2}})
    assert [rows["kernel", name]["verdict"] for name in ("relu", "conv")] == ["noisy", "regression"]


@pytest.mark.parametrize(("steps", "verdict"), [(6, "unknown"), (7, "regression")])
def test_few_samples_give_no_verdict(compare, steps, verdict):
    rows = compare({"steps": steps}, {"steps": steps, "slower": {"conv": 2}})
    assert rows["kernel", "conv"]["verdict"] == verdict


def test_an_untimed_kernel_has_not_vanished(compare):
    assert compare({}, {"untimed": "relu"})["kernel", "relu"]["verdict"] == "unknown"


def test_a_trace_without_step_annotations_is_compared(compare):
    rows = compare({"has_steps": False}, {"has_steps": False, "slower": {"conv": 1.3}})
    assert rows["kernel", "conv"]["verdict"] == "regression"
    assert rows["kernel", "relu"]["verdict"] == "unchanged"
    assert rows["kernel", "gemm"]["per"] == "step"


def test_losses_are_named_and_sums_are_not_trusted(compare, tmp_path):
    assert compare({}, {"loss": "launches"})["kernel", "conv"]["per"] == "task"
    text = kernlap("diff", tmp_path / "before", tmp_path / "after").stdout
    assert text.startswith("After: Lost 7 launches")


def test_a_gate_that_compared_nothing_fails(tmp_path):
    with Trace(tmp_path / "empty") as trace:
        trace.process()
    result = kernlap(
        "diff", write_run(tmp_path / "run"), tmp_path / "empty", "--fail-above=5", status=1
    )
    assert "After: The trace is empty" in result.stdout
    assert "nothing could be compared" in result.stderr


def test_names_stay_text_in_every_format(tmp_path):
    name = b'=1+"2",\x1b[31m<b>\xff'
    network = [("node", name, 50_000)]
    before = write_run(tmp_path / "a", network=network)
    after = write_run(tmp_path / "b", network=network, slower={name: 2})
    lines = kernlap("diff", before, after).stdout.splitlines()
    assert lines[0].startswith("3 regressions above 5%")
    row = 'regression =1+"2",\\x1b[31m<b>\ufffd step 50.0 us 100 us 100.0% 0.0% 2.0%'
    assert row in [" ".join(line.split()) for line in lines]
    rows = csv.DictReader(io.StringIO(kernlap("diff", before, after, "--format=csv").stdout))
    assert '\'=1+"2",\\x1b[31m<b>\ufffd' in [row["name"] for row in rows]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["a"], 2, "name two traces"),
        (["a", "b", "c"], 2, "name two traces"),
        (["a", "b", "--fail-above"], 2, "needs a value"),
        *(
            (["a", "b", f"--fail-above={bad}"], 2, "a percentage")
            for bad in ("", "-1", "nan", "5x")
        ),
        (["a", "b", "--only", "step,"], 2, "the measures are step, kernel"),
        (["a", "b", "--format", "pdf"], 2, "the formats are text"),
        (["missing", "b"], 1, "missing"),
    ],
)
def test_bad_usage_gets_one_line(tmp_path, arguments, status, message):
    (line,) = kernlap("diff", *arguments, status=status, cwd=tmp_path).stderr.splitlines()
    assert message in line


def test_help_has_examples():
    assert "kernlap diff baseline run --fail-above 10" in kernlap("diff", "--help").stdout
