"""A test layer gives the device a 36-bit clock of 52.08 ns that runs 200 ppm fast and wraps."""

import itertools

import pytest


def true_stamps(recording):
    stamps = [line.split()[1:] for line in recording.log if line.startswith("timestamp ")]
    return [(int(true_ns), int(ticks)) for true_ns, ticks in stamps]


def assert_true_times_are_within_bounds(recording):
    """Returns the median bound."""
    recording.assert_timed_between_submit_and_wait()
    reported = [
        (task[key], task["error_ns"]) for task in recording.tasks for key in ("start_ns", "end_ns")
    ]
    assert len(reported) == 160
    for (true_ns, _), (time_ns, error_ns) in zip(true_stamps(recording), reported, strict=True):
        assert abs(time_ns - true_ns) <= error_ns
    return sorted(error_ns for _, error_ns in reported)[len(reported) // 2]


def test_bracketed_submits_bound_the_true_times_across_a_wrap_inside_a_kernel(lab):
    recording = lab.record("long_kernels", ["odd_clock"])
    (_, start_ticks), (_, end_ticks), *_ = true_stamps(recording)
    assert start_ticks > 2**35 > end_ticks
    assert not any("calibrated" in line or line == "clock_read" for line in recording.log)
    assert_true_times_are_within_bounds(recording)
    assert [clock["status"] for clock in recording.view("clocks")] == ["ok"]


@pytest.mark.parametrize("extension", ["ext", "khr"])
def test_calibrated_timestamps_give_a_tight_bound_and_the_drift(lab, extension):
    recording = lab.record("long_kernels", ["odd_clock", extension], calibration_interval="10ms")
    assert f"extension VK_{extension.upper()}_calibrated_timestamps" in recording.log
    assert assert_true_times_are_within_bounds(recording) < 20_000
    (clock,) = recording.view("clocks")
    assert clock["status"] == "ok"
    assert clock["drift_ppm"] == pytest.approx(200, abs=100)


def test_a_deviation_that_never_improves_widens_the_bound_and_is_not_retried(lab):
    recording = lab.record(
        "long_kernels", ["odd_clock", "ext", "noisy"], calibration_interval="10ms"
    )
    assert_true_times_are_within_bounds(recording)
    assert [clock["status"] for clock in recording.view("clocks")] == ["ok"]
    runs = [
        len(list(run)) for line, run in itertools.groupby(recording.log) if line == "clock_read"
    ]
    assert min(runs) <= 4


def test_causality_wins_over_calibration_from_another_clock(lab):
    recording = lab.record("long_kernels", ["odd_clock", "ext", "other_clock"])
    assert_true_times_are_within_bounds(recording)
    (clock,) = recording.view("clocks")
    assert clock["status"] != "ok"
