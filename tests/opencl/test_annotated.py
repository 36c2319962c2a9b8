"""Programs that use kernlap's API together with OpenCL."""

from collections import Counter

from opencl.scenarios import (
    LAYER,
    POCL,
    assert_possible_times,
    pick,
    record_scenario,
    statuses,
    tasks_of,
)
from support.product import program, run, view

KLAP_OK, KLAP_WRONG_STATE = 0, 2


def start_from_inside(trace, scenario, env=None):
    result = run(program("opencl_annotated"), scenario, env={**POCL, "TRACE": trace, **(env or {})})
    status, _, message = result.stdout.partition(" ")
    return int(status), message


def test_two_models_on_two_threads_are_credited_exactly(trace):
    record_scenario(trace, "annotated", "two_models")
    tasks = tasks_of(trace)
    assert_possible_times(tasks)
    assert Counter(pick(tasks, "model", "step", "node", "name")) == {
        (model, step, node, name): count
        for model, launches in [("detector", 3), ("classifier", 5)]
        for step in range(20)
        for node, name, count in [("compute", "increment", launches), ("output", "read buffer", 1)]
    }
    assert len(set(pick(tasks, "model", "launch_tid", "queue"))) == 2
    assert set(pick(view(trace, "memory"), "model", "allocations", "peak_bytes", "live_bytes")) == {
        ("detector", 2, 4300, 300),
        ("classifier", 2, 9700, 700),
    }
    leaks = [row for row in view(trace, "allocations") if row["live"]]
    assert sorted(pick(leaks, "model", "step", "node", "bytes")) == [
        ("classifier", 7, "output", 700),
        ("detector", 7, "output", 300),
    ]


def test_launches_carry_the_shapes_of_described_buffers_and_of_images(trace):
    record_scenario(trace, "annotated", "shapes", settings={"shapes": "on"})
    columns = "kernel", "index", "name", "dtype", "layout", "shape"
    assert sorted(pick(view(trace, "tensors"), *columns)) == [
        ("sample", 0, "sums", "int32", "NC", [2, 3]),
        ("sample", 1, None, "unorm8", "HWC", [8, 16, 4]),
    ]


def test_a_program_can_turn_the_layer_on_pause_and_stop(trace):
    assert start_from_inside(trace, "start_in_time")[0] == KLAP_OK
    assert statuses(tasks_of(trace)) == {"ok": 5}
    assert pick(view(trace, "memory"), "live_bytes") == [(1004,)]


def test_a_program_is_told_when_it_is_too_late(trace):
    status, message = start_from_inside(trace, "start_after_first_call")
    assert status == KLAP_WRONG_STATE
    assert "too late" in message
    assert "before the first OpenCL call" in message
    assert tasks_of(trace) == []


def test_a_layer_that_is_loaded_already_can_start_late(trace):
    env = {"OPENCL_LAYERS": LAYER}
    assert start_from_inside(trace, "start_after_first_call", env)[0] == KLAP_OK
    tasks = tasks_of(trace)
    assert [task["status"] for task in tasks] == ["untimed", "ok", "ok"]
    assert "before kernlap started" in tasks[0]["note"]
    assert {task["name"] for task in tasks} == {"increment"}


def test_a_driver_that_is_used_past_the_layer_is_noticed(trace):
    record_scenario(trace, "annotated", "bypass_layer")
    assert any("layer was not" in notice["text"] for notice in view(trace, "notices"))
