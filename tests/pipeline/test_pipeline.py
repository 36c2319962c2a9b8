"""The pipeline example, on PoCL and the simulated NPU."""

from collections import Counter

import pytest

from opencl.scenarios import POCL
from support.product import BUILD, record, run, view

PIPELINE = BUILD / "bin" / "kernlap-pipeline"
FRAMES = 7
TIMESTAMPS = [33_333 * frame for frame in range(FRAMES)]
PLANTED_MS = 120
MS = 1_000_000
# LLVM gives the thread that opens PoCL a signal stack, which ASan would unmap as its own.
ENV = {**POCL, "ASAN_OPTIONS": POCL.get("ASAN_OPTIONS", "") + ":use_sigaltstack=0"}


@pytest.fixture(scope="module", params=["inference", "sink"])
def planted(request, tmp_path_factory):
    """A trace in which one stage is far slower than the others, and that stage."""
    trace = tmp_path_factory.mktemp(request.param) / "trace"
    command = [PIPELINE, "--frames", FRAMES, f"--{request.param}-ms", PLANTED_MS]
    result = record(trace, *command, flags=["--backends=opencl,npu_stub"], env=ENV, status=None)
    if "left out of this build" in result.stderr:
        pytest.skip(result.stderr)
    assert result.returncode == 0, result.stderr
    return trace, request.param


def calls(trace, node):
    """Its Process spans, which lie between Open and Close."""
    rows = [row for row in view(trace, "spans") if (row["kind"], row["name"]) == ("node", node)]
    return sorted(rows, key=lambda row: row["start_ns"])[1:-1]


def test_each_frame_has_its_latency_from_the_source_to_the_sink(planted):
    trace, _ = planted
    frames = view(trace, "frames")
    sources, sinks = calls(trace, "source"), calls(trace, "sink")
    assert [frame["input_timestamp"] for frame in frames] == TIMESTAMPS
    for frame, source, sink in zip(frames, sources, sinks, strict=True):
        assert (frame["last_node"], frame["is_whole"]) == ("sink", True)
        assert frame["latency_ns"] == frame["end_ns"] - frame["start_ns"] >= PLANTED_MS * MS * 0.99
        assert frame["start_ns"] <= source["end_ns"]
        assert frame["end_ns"] >= sink["start_ns"]


def test_the_planted_stage_is_named_as_the_limit(planted):
    trace, stage = planted
    slowest = Counter(frame["slowest_node"] for frame in view(trace, "frames"))
    assert slowest.most_common(1)[0][0] == stage


def test_the_back_edge_keeps_three_frames_in_flight(planted):
    trace, _ = planted
    sources, sinks = calls(trace, "source"), calls(trace, "sink")
    assert len(sources) == FRAMES
    for source, earlier_sink in zip(sources[3:], sinks, strict=False):
        assert source["start_ns"] >= earlier_sink["end_ns"]


def test_each_device_works_for_its_own_node(planted):
    trace, _ = planted
    kernels = [row for row in view(trace, "tasks") if row["kind"] == "kernel"]
    assert Counter((row["model"], row["node"], row["type"], row["name"]) for row in kernels) == {
        ("pipeline", "preprocess", "GPU_TASK", "max_pool"): FRAMES + 1,
        ("pipeline", "inference", "TPU_TASK", "busy"): FRAMES,
        ("pipeline", "inference", "TPU_TASK", "dense"): FRAMES,
    }
    assert view(trace, "losses") == []


@pytest.mark.usefixtures("planted")
def test_it_measures_itself_without_a_recording():
    lines = run(PIPELINE, "--frames", 4, "--inference-ms", 5, env=ENV).stdout.splitlines()
    means = {name: (int(own), int(total)) for name, own, total in map(str.split, lines[2:])}
    assert list(means) == ["source", "limiter", "preprocess", "inference", "sink"]
    assert means["sink"][1] >= means["inference"][1] >= means["inference"][0] >= 5000


@pytest.mark.parametrize("arguments", [["--frames", "0"], ["--sink-ms", "x"], ["stray"]])
def test_bad_usage_is_refused(arguments):
    assert "kernlap-pipeline" in run(PIPELINE, *arguments, status=2).stderr
