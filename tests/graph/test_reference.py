"""MediaPipe's own test files, in the mediapipe/ folder of KERNLAP_TEST_DATA."""

import json
import os
from pathlib import Path

import pytest

from support.product import kernlap, view

if not os.environ.get("KERNLAP_TEST_DATA"):
    pytestmark = pytest.mark.skip(reason="KERNLAP_TEST_DATA is not set")

DATA = Path(os.environ.get("KERNLAP_TEST_DATA", "")) / "mediapipe"
FIRST, SECOND = DATA / "profile_opencv_0.binarypb", DATA / "profile_opencv_1.binarypb"
PROCESS, LATENCY = DATA / "profile_process_test.binarypb", DATA / "profile_latency_test.binarypb"
SAMPLE = DATA / "sample_trace.binarypb"
TEXT, ENCODER = "OpenCvWriteTextCalculator", "OpenCvVideoEncoderCalculator"


def calculators(*paths):
    return {row["calculator"]: row for row in view(paths[0], "calculators", *paths[1:])}


@pytest.mark.parametrize(
    ("paths", "node", "time", "percent", "latency"),
    [
        ([FIRST], TEXT, (13823.77, 5541.47, 1976799), 100, (245.13, 464.27, 35054)),
        ([SECOND, FIRST], TEXT, (14707.77, 5630.52, 3000385), 100, (237.50, 389.35, 48449)),
        ([PROCESS], "ACalculator", (450, 70.71, 900), 75, None),
        ([PROCESS], "BCalculator", (300, 0, 300), 25, None),
        ([LATENCY], "ACalculator", None, None, (150, 70.71, 300)),
        ([LATENCY], "BCalculator", None, None, (750, 212.13, 1500)),
        ([SAMPLE], "TensorFlowInferenceCalculator", (46029.34, 3148.01, 4741022), 69.82, None),
    ],
)
def test_the_numbers_of_print_profile(paths, node, time, percent, latency):
    row = calculators(*paths)[node]
    for prefix, expected in [("time", time), ("input_latency", latency)]:
        found = tuple(round(row[f"{prefix}_{part}"], 2) for part in ("mean", "stddev", "total"))
        assert expected in (None, found)
    assert percent in (None, round(row["time_percent"], 2))


def test_counts():
    assert len(calculators(FIRST)) == len(calculators(FIRST, SECOND)) == 3
    encoder = calculators(FIRST)[ENCODER]
    assert (encoder["dropped"], encoder["time_total"]) == (87, 0)
    assert calculators(SAMPLE)["TensorFlowInferenceCalculator"]["completed"] == 103


def test_cols_takes_wildcards():
    row = view(FIRST, "calculators", "--cols", "time_*l,fp?")[0]
    assert list(row) == ["calculator", "time_total", "fps"]


def test_nodes_has_sources_and_sinks_from_the_histograms():
    nodes = {row["node"]: row for row in view(FIRST, "nodes")}
    assert (nodes[ENCODER]["calls"], nodes[ENCODER]["host_ns"]) == (87, 4616430000)
    assert nodes["OpenCvVideoDecoderCalculator"]["host_ns"] > 0


@pytest.mark.parametrize("paths", [[FIRST, SECOND], [PROCESS], [LATENCY], [SAMPLE]])
def test_an_export_gives_the_same_view(tmp_path, paths):
    kernlap("export", *paths, "--format", "mediapipe", "-o", tmp_path / "again.binarypb")
    assert calculators(tmp_path / "again.binarypb") == calculators(*paths)


def test_packets_are_arrows(tmp_path):
    kernlap("export", LATENCY, "--format", "chrome", "-o", tmp_path / "flows.json")
    phases = [
        event["ph"] for event in json.loads((tmp_path / "flows.json").read_text())["traceEvents"]
    ]
    assert phases.count("s") == phases.count("f") == 4
