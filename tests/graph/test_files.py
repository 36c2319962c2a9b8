"""Running graphs, the files that they and the export write, and bad files."""

import collections

import pytest

from support.product import DEMO, kernlap, program, record, run, view
from support.trace_writer import message_class

PROCESS, DSP_TASK, TPU_TASK, GPU_CALIBRATION = 2, 12, 13, 14
GraphProfile = message_class("mediapipe.GraphProfile", "mediapipe")
WORKLOAD = program("graph_workload")


def records(path, kind):
    profile = GraphProfile.FromString(path.read_bytes())
    return [
        (trace, each)
        for trace in profile.graph_trace
        for each in trace.calculator_trace
        if each.event_type == kind
    ]


def counted_calls(path):
    calls = collections.Counter()
    for node in GraphProfile.FromString(path.read_bytes()).calculator_profiles:
        calls[node.name] += sum(node.process_runtime.count)
    return calls


def export(trace, path):
    kernlap("export", trace, "--format", "mediapipe", "-o", path)
    return path


def check_tasks(path):
    calls = {
        trace.base_timestamp + each.input_timestamp: each
        for trace, each in records(path, PROCESS)
        if each.node_id == 1
    }
    tasks = records(path, TPU_TASK)
    stamps = [trace.base_timestamp + each.input_timestamp for trace, each in tasks]
    assert sorted(stamps) == sorted(2 * list(range(0, 1000, 100)))
    for stamp, (_, task) in zip(stamps, tasks, strict=True):
        assert task.node_id == 1
        assert task.start_time >= calls[stamp].start_time - 1
        assert task.finish_time - task.start_time == pytest.approx(3000, rel=0.1)
    assert records(path, GPU_CALIBRATION)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("graph")
    record(folder / "trace", WORKLOAD, folder / "live", 10, 3000, flags=["--backends=npu_stub"])
    export(folder / "trace", folder / "export.binarypb")
    return folder


@pytest.mark.parametrize("name", ["live0_0.binarypb", "export.binarypb"])
def test_our_files_hold_each_task_and_give_the_view_of_their_trace(folder, name):
    check_tasks(folder / name)
    assert counted_calls(folder / name) == {"source": 10, "infer": 10, "sink": 8}
    rows = view(folder / "trace", "calculators")
    assert view(folder / name, "calculators") == rows
    assert [(row["calculator"], row["completed"], row["dropped"]) for row in rows] == [
        ("infer", 8, 2),
        ("sink", 8, 0),
        ("source", 10, 0),
    ]


def test_a_graph_needs_no_recording(tmp_path):
    run(WORKLOAD, "live", 10, 3000, env={"KERNLAP_BACKENDS": "npu_stub"}, cwd=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["live0_0.binarypb"]
    check_tasks(tmp_path / "live0_0.binarypb")


def test_a_frame_lasts_until_its_device_work_ends(folder):
    frames, tasks = view(folder / "trace", "frames"), view(folder / "trace", "tasks")
    ends = sorted(task["end_ns"] for task in tasks)[1::2]
    assert [frame["input_timestamp"] for frame in frames] == list(range(0, 1000, 100))
    assert [frame["is_whole"] for frame in frames] == 2 * [True, True, True, True, False]
    for frame, end_ns in zip(frames, ends, strict=True):
        assert frame["end_ns"] >= end_ns
        assert frame["latency_ns"] >= frame["slowest_ns"] >= 5_400_000
    assert {task["node"] for task in tasks} == {frames[-1]["slowest_node"]} == {"infer"}


def test_graphs_with_the_same_names_stay_apart(tmp_path):
    record(tmp_path / "trace", WORKLOAD, tmp_path / "live", 500, 0, 3)
    rows = view(tmp_path / "trace", "calculators")
    assert [(row["completed"], row["thread_count"]) for row in rows] == [
        (1200, 3),
        (1200, 3),
        (1500, 3),
    ]
    assert view(export(tmp_path / "trace", tmp_path / "all.pb"), "calculators") == rows
    assert len(view(tmp_path / "all.pb", "frames")) == 1500
    for graph in range(3):
        assert len(records(tmp_path / f"live{graph}_0.binarypb", PROCESS)) == 1400


def test_histograms_are_exact_when_the_buffer_drops_events(tmp_path):
    settings = {"buffer_size": "256KiB", "drain_interval": "10s"}
    record(tmp_path / "trace", WORKLOAD, tmp_path / "live", 20000, 0, settings=settings)
    assert any("events" in loss["what"] for loss in view(tmp_path / "trace", "losses"))
    calls = counted_calls(tmp_path / "live0_0.binarypb")
    assert calls == {"source": 20000, "infer": 20000, "sink": 16000}


def test_a_trace_without_a_graph_has_a_profile(tmp_path):
    trace = tmp_path / "trace"
    record(trace, DEMO, "--device", "npu", "--steps", 3, flags=["--backends=npu_stub"])
    path = export(trace, tmp_path / "demo.binarypb")
    assert view(path, "calculators") == view(trace, "calculators") != []
    timed = [task["type"] for task in view(trace, "tasks") if task["status"] == "ok"]
    assert len(records(path, TPU_TASK)) == timed.count("TPU_TASK") > 0
    assert len(records(path, DSP_TASK)) == timed.count("DSP_TASK") > 0


def test_a_long_file_keeps_every_origin(tmp_path):
    profile, count = GraphProfile(), 110_000
    trace = profile.graph_trace.add(calculator_name=["a", "b"], stream_name=["", "s"])
    for i in range(count):
        for node, side in enumerate(["output_trace", "input_trace"]):
            start = 10 * i + 3 * node
            call = trace.calculator_trace.add(
                node_id=node, event_type=PROCESS, start_time=start, finish_time=start + 1
            )
            getattr(call, side).add(stream_id=1, packet_timestamp=i)
    (tmp_path / "long.binarypb").write_bytes(profile.SerializeToString())
    rows = view(tmp_path / "long.binarypb", "calculators")
    assert [(row["completed"], row["input_latency_total"]) for row in rows] == [
        (count, 0),
        (count, 3 * count),
    ]


def one_record(**fields):
    trace = {"calculator_name": ["a"], "stream_name": [""], "calculator_trace": [fields]}
    return GraphProfile(graph_trace=[trace]).SerializeToString()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "it is empty"),
        (b"graph_trace { base_time: 5 }", "no GraphProfile in binary form"),
        (one_record(node_id=0) + one_record(node_id=0)[:-1], "cut inside the message at byte 11"),
        (one_record(node_id=7), "node_id 7, is of an unknown node"),
        (one_record(input_trace=[{"stream_id": -3}]), "unknown stream"),
        (one_record(start_time=2**62), "out of range"),
    ],
)
def test_a_bad_file_is_an_error_that_names_the_cause(tmp_path, content, words):
    path = tmp_path / "bad.binarypb"
    path.write_bytes(content)
    message = kernlap("report", path, status=1).stderr
    assert str(path) in message
    assert words in message
