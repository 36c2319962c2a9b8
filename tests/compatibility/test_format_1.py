"""Every release reads format_1/trace whole. Never record it again, nor change its expected views.

Release 0.1.0 recorded it from `kernlap-demo --steps 2` on PoCL and on the simulated NPU, and wrote
each of format_1/views with `report --format csv`.
"""

import collections
import csv
import functools
import io

import pytest

from compatibility.interface import FORMAT_1
from support import help_text
from support.product import kernlap

TRACE = FORMAT_1 / "trace"
# Host times are mapped from the cycle counter, by a fit of their own.
HOST_ERROR_NS = 200
STORED_TIMES = {"resolution_ns", "realtime_offset_ns"}

# Columns that a better fit of a device's clock may move.
DEVICE_INSTANTS = {"tasks": {"start_ns", "end_ns"}, "steps": {"latency_ns"}}
DEVICE_SUMS = {"device_ns", "busy_ns", "total_ns"}
DEVICE_LENGTHS = {"mean_ns", "min_ns", "max_ns", *DEVICE_SUMS}
OF_THE_FIT = {
    *("error_ns", "drift_ppm", "method", "samples", "rejected_samples", "share", "busy_share")
}


def parse(text):
    return list(csv.DictReader(io.StringIO(text)))


def expected_rows(view):
    return parse((FORMAT_1 / f"views/{view}.csv").read_text())


@functools.cache
def actual_rows(view):
    result = kernlap("report", TRACE, "--view", view, "--format", "csv")
    assert result.stderr == ""
    return parse(result.stdout)


@functools.cache
def task_errors_ns():
    """By pid and id: both times are within their bounds of the truth, so this near each other."""
    errors = collections.Counter()
    for task in expected_rows("tasks") + actual_rows("tasks"):
        errors[task["pid"], task["id"]] += int(task["error_ns"])
    return errors


def tolerance_ns(view, row, column):
    is_instant = column in DEVICE_INSTANTS.get(view, ())
    if view == "tasks" and (is_instant or column == "duration_ns"):
        return task_errors_ns()[row["pid"], row["id"]] * (1 if is_instant else 2)
    if view == "events":
        is_on_device = row["type"].endswith("_TASK")
        return task_errors_ns()[row["pid"], row["data"]] if is_on_device else HOST_ERROR_NS
    worst_ns = max(task_errors_ns().values())
    if is_instant:
        return worst_ns + HOST_ERROR_NS
    if column in ("p50_ns", "p99_ns"):  # Each release's percentiles are within 1%.
        return 2 * worst_ns + 0.02 * float(row[column])
    if column in DEVICE_LENGTHS:
        return 2 * worst_ns * (int(row["timed"]) if column in DEVICE_SUMS else 1)
    return HOST_ERROR_NS


def by_identity(rows, columns, times):
    """Groups rows by all that is exact, since times decide the order of a view."""
    groups = collections.defaultdict(list)
    for row in rows:
        exact = [row[column] if column not in times else bool(row[column]) for column in columns]
        groups[tuple(exact)].append(row)
    return groups


@pytest.mark.parametrize("view", sorted(path.stem for path in FORMAT_1.glob("views/*.csv")))
def test_a_view_has_the_same_rows(view):
    rows = expected_rows(view)
    columns = [column for column in rows[0] if column not in OF_THE_FIT]
    times = [column for column in columns if column.endswith("_ns") and column not in STORED_TIMES]
    expected, actual = (by_identity(each, columns, times) for each in (rows, actual_rows(view)))

    assert {key: len(each) for key, each in actual.items()} == {
        key: len(each) for key, each in expected.items()
    }
    for key, group in expected.items():
        for old, new in zip(group, actual[key], strict=True):
            for column in filter(old.get, times):
                difference_ns = abs(float(new[column]) - float(old[column]))
                assert difference_ns <= tolerance_ns(view, old, column), (column, old, new)


def test_nothing_is_lost():
    assert actual_rows("losses") == []


def test_the_summary_names_both_models():
    summary = kernlap("report", TRACE).stdout
    assert "cnn" in summary
    assert "mlp" in summary


@pytest.mark.parametrize("name", help_text.export_formats())
def test_it_can_be_exported(name, tmp_path):
    kernlap("export", TRACE, "--format", name, "-o", tmp_path / "out")
    assert any(path.is_file() and path.stat().st_size for path in tmp_path.rglob("*"))
