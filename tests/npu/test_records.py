"""What the backend of the simulated NPU reports, apart from times."""

from collections import Counter

import pytest

from support.product import kernlap, program, record, view

WORKLOAD = program("npu_workload")
NPU = {"backends": "npu_stub"}


@pytest.fixture(scope="module")
def every_kind(tmp_path_factory):
    trace = tmp_path_factory.mktemp("npu") / "trace"
    record(trace, WORKLOAD, "every_kind", settings=NPU)
    return trace


def test_each_kind_of_task_is_told_apart(every_kind):
    tasks = sorted(view(every_kind, "tasks"), key=lambda task: task["launch_start_ns"])
    assert [(t["name"], t["type"], t["kind"], t["bytes"] or 0, t["queue"]) for t in tasks] == [
        ("copy_to_device", "TPU_TASK", "copy", 100, "queue 0"),
        ("copy_on_device", "TPU_TASK", "copy", 60, "queue 0"),
        ("busy", "DSP_TASK", "kernel", 0, "queue 0"),
        ("event_record", "TPU_TASK", "sync", 0, "queue 0"),
        ("event_wait", "TPU_TASK", "sync", 0, "queue 1"),
        ("copy_to_host", "TPU_TASK", "copy", 40, "queue 1"),
    ]
    assert [task["direction"] for task in tasks if task["kind"] == "copy"] == [
        "host_to_device",
        "device_to_device",
        "device_to_host",
    ]


def test_blocking_and_asynchronous_calls_are_told_apart(every_kind):
    types = Counter(event["type"] for event in view(every_kind, "events") if event["is_finish"])
    assert (types["TPU_TASK_INVOKE"], types["TPU_TASK_INVOKE_ASYNC"]) == (1, 5)
    assert "simnpu_event_synchronize" in {span["name"] for span in view(every_kind, "spans")}


def test_the_pool_has_allocated_and_reserved_bytes(every_kind):
    (row,) = view(every_kind, "memory")
    assert (row["peak_bytes"], row["live_bytes"]) == (8000, 3000)
    assert (row["peak_reserved_bytes"], row["reserved_bytes"]) == (4096 + 8192, 4096)


def test_it_is_called_simulated_wherever_it_shows(every_kind):
    for name in ("tasks", "kernels", "memory", "clocks"):
        assert {row["device"] for row in view(every_kind, name)} == {"Simulated NPU"}
    assert "Simulated NPU" in kernlap("devices", "--backends", "npu_stub").stdout


def test_exit_does_not_wait_for_the_device(trace):
    record(trace, WORKLOAD, "abandon", settings=NPU, timeout=60)
    statuses = {task["name"]: task["status"] for task in view(trace, "tasks")}
    assert statuses == {"finished0": "ok", "abandoned1": "pending"}


def test_an_unused_device_does_not_show(trace):
    record(trace, WORKLOAD, "no such scenario", settings=NPU, status=1)
    assert view(trace, "clocks") == []


@pytest.mark.parametrize("setting", ["npu_counter_bits=65", "npu_frequency_hz=0", "npu_offset=5"])
def test_a_bad_clock_setting_is_refused(setting, trace):
    result = record(trace, WORKLOAD, "every_kind", flags=["--set", setting], status=2)
    assert setting.split("=")[0] in result.stderr
