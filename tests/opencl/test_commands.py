"""Each kind of command becomes the right task, and each kind of memory the right bytes."""

from collections import Counter

import pytest

from opencl.scenarios import (
    NO_POLLING,
    assert_possible_times,
    pick,
    quirks,
    record_scenario,
    record_unchanged,
    statuses,
    tasks_of,
)
from support.product import view

TO_DEVICE, TO_HOST, ON_DEVICE = "host_to_device", "device_to_host", "device_to_device"


def summarize(trace):
    tasks = tasks_of(trace)
    assert view(trace, "losses") == []
    return [(task["name"], task["kind"], task["bytes"] or 0, task["direction"]) for task in tasks]


def allocations(trace):
    return sorted(pick(view(trace, "allocations"), "kind", "bytes", "live"))


def test_buffer_commands(trace):
    record_unchanged(trace, "commands", "buffers")
    assert summarize(trace) == [
        ("write buffer", "copy", 100, TO_DEVICE),
        ("fill buffer", "fill", 200, None),
        ("copy buffer", "copy", 300, ON_DEVICE),
        ("read rectangle", "copy", 48, TO_HOST),
        ("write rectangle", "copy", 48, TO_DEVICE),
        ("copy rectangle", "copy", 48, ON_DEVICE),
        ("map buffer", "map", 400, TO_HOST),
        ("unmap", "map", 0, None),
        ("migrate", "copy", 1024, None),
        *[("marker", "sync", 0, None)] * 2,
        *[("barrier", "sync", 0, None)] * 2,
        *[("increment", "kernel", 0, None)] * 2,
        ("read buffer", "copy", 4, TO_HOST),
    ]
    tasks = tasks_of(trace)
    assert [task["api"] for task in tasks if task["status"] != "ok"] == ["clEnqueueBarrier"]
    assert pick(tasks[-3:-1], "global_size", "local_size") == [([6, 1], [3, 1]), ([1], [1])]
    blocking = ["clEnqueueReadBufferRect", "clEnqueueMapBuffer", "clEnqueueReadBuffer"]
    assert [task["api"] for task in tasks if task["is_blocking"]] == blocking
    assert Counter(pick(view(trace, "spans"), "kind", "name", "is_wait")) == {
        ("api", "clCreateContext", False): 1,
        ("api", "clCreateBuffer", False): 2,
        ("api", "clBuildProgram", False): 1,
        **{("api", name, True): 1 for name in [*blocking, "clFinish"]},
    }


def test_image_commands(trace):
    record_unchanged(trace, "commands", "images")
    assert summarize(trace) == [
        ("write image", "copy", 60, TO_DEVICE),
        ("fill image", "fill", 60, None),
        ("copy image", "copy", 60, ON_DEVICE),
        ("copy image to buffer", "copy", 60, ON_DEVICE),
        ("copy buffer to image", "copy", 60, ON_DEVICE),
        ("read image", "copy", 60, TO_HOST),
        ("map image", "map", 60, TO_HOST),
        ("unmap", "map", 0, None),
    ]
    assert_possible_times(tasks_of(trace))


def test_shared_virtual_memory(trace):
    record_unchanged(trace, "commands", "svm")
    assert summarize(trace) == [
        ("copy SVM", "copy", 100, TO_DEVICE),
        ("fill SVM", "fill", 200, None),
        ("copy SVM", "copy", 300, ON_DEVICE),
        ("copy SVM", "copy", 40, TO_HOST),
        ("map SVM", "map", 500, TO_HOST),
        ("unmap SVM", "map", 0, None),
        *[("free SVM", "sync", 0, None)] * 2,
    ]
    assert allocations(trace) == [("SVM", 1024 << i, i == 3) for i in range(4)]


def test_extension_functions_are_traced_or_named(trace):
    record_unchanged(trace, "commands", "unified_memory", quirk="extensions")
    assert summarize(trace) == [
        ("copy USM", "copy", 100, TO_DEVICE),
        ("fill USM", "fill", 200, None),
    ]
    assert_possible_times(tasks_of(trace))
    assert allocations(trace) == [("device USM", 256, False), ("device USM", 512, True)]
    notices = " ".join(notice["text"] for notice in view(trace, "notices"))
    assert "clEnqueueMysteryEXT" in notices
    assert "clCreateBufferNV" in notices


def test_views_add_no_bytes_and_keep_their_parent_alive(trace):
    record_unchanged(trace, "commands", "views_of_memory", flags=["--model", "viewer"])
    assert allocations(trace) == [
        ("buffer", 100, False),
        ("buffer", 4096, True),
        ("image", 512, True),
    ]
    columns = "model", "allocations", "peak_bytes", "live_bytes"
    assert pick(view(trace, "memory"), *columns) == [("viewer", 3, 4708, 4608)]


def test_a_command_buffer_is_one_task(trace):
    record_unchanged(trace, "commands", "command_buffer")
    batch, read = tasks_of(trace)
    assert pick([batch], "kind", "status", "queue") == [("batch", "ok", read["queue"])]


def test_gated_and_failed_commands_are_accounted_for(trace):
    record_unchanged(trace, "commands", "user_events")
    tasks = tasks_of(trace)
    assert pick(tasks, "name", "status") == [
        ("increment", "ok"),
        ("marker", "failed"),
        ("barrier", "pending"),
    ]
    assert tasks[1]["end_ns"] is None


def test_out_of_order_work_is_found_behind_stuck_commands(trace):
    record_scenario(trace, "commands", "out_of_order", settings=NO_POLLING)
    *stuck, late, early = tasks_of(trace)
    assert statuses(stuck) == {"pending": 200}
    assert early["end_ns"] <= late["start_ns"]


def test_each_device_gets_its_own_tasks_and_clock(trace):
    record_scenario(trace, "commands", "several_devices", env={"POCL_DEVICES": "basic pthread"})
    tasks = tasks_of(trace)
    assert [task["device"].split("-")[0] for task in tasks] == ["basic", "pthread", "pthread"]
    assert_possible_times(tasks)
    assert len(view(trace, "clocks")) == 2
    assert [device["is_cpu"] for device in view(trace, "devices")] == [True, True]


def test_sub_devices_are_queues_of_their_device(trace):
    record_unchanged(trace, "commands", "sub_devices", env={"POCL_MAX_PTHREAD_COUNT": 2})
    tasks = tasks_of(trace)
    assert len(set(pick(tasks, "queue"))) == len(tasks) == 2
    assert_possible_times(tasks)
    assert len(view(trace, "devices")) == len(view(trace, "clocks")) == 1
    assert pick(view(trace, "allocations"), "bytes", "detail") == [(4, None)]


def test_a_native_kernel_is_a_task(trace):
    assert record_unchanged(trace, "commands", "native_kernel").endswith("= 42\n")
    assert summarize(trace)[0] == ("native kernel", "kernel", 0, None)
    assert_possible_times(tasks_of(trace))


@pytest.mark.parametrize(
    ("quirk", "expected"), [("pipes", [("pipe", 400, True), ("pipe", 800, False)]), (None, [])]
)
def test_pipes_count_as_memory_where_the_driver_has_them(trace, quirk, expected):
    record_unchanged(trace, "commands", "pipes", quirk=quirk)
    assert allocations(trace) == expected


def test_a_reused_handle_gets_its_new_name(trace):
    record_unchanged(trace, "commands", "reused_kernels")
    assert [task["name"] for task in tasks_of(trace)[:-1]] == ["increment", "sample"] * 5


def test_a_queue_that_refuses_profiling_still_works(trace):
    record_scenario(trace, "commands", "writes", env=quirks("unprofiled"))
    tasks = tasks_of(trace)
    assert statuses(tasks) == {"untimed": 6}
    assert "refused" in tasks[0]["note"]
