"""The ftrace sink, on plain files that stand in for the kernel's."""

import os
import re

import pytest

from support.product import kernlap, program, record, run, view

WORKLOAD = program("scopes_workload")
LINES = ["B|pid|step 12", "B|pid|a_b_E_1", "E|pid", "E|pid"]


def lines(path):
    return re.sub(r"(?m)^(.)\|\d+", r"\1|pid", path.read_text()).splitlines()


def record_markers(folder, path, *arguments):
    settings = {"backends": "none", "trace_marker": "on", "trace_marker_path": path}
    record(folder / "t", WORKLOAD, *arguments, settings=settings, cwd=folder)


def test_the_call_writes_atrace_lines_without_a_recording(tmp_path):
    run(WORKLOAD, "markers", tmp_path / "marker")
    assert lines(tmp_path / "marker") == LINES


def test_the_setting_writes_them_until_the_recording_stops(tmp_path):
    record_markers(tmp_path, "marker", "markers")
    assert lines(tmp_path / "marker") == LINES
    pid = view(tmp_path / "t", "spans")[0]["pid"]
    assert (tmp_path / "marker").read_text().startswith(f"B|{pid}|")


def test_a_program_that_closes_all_descriptors_keeps_its_own_files(tmp_path):
    record_markers(tmp_path, "marker", "closes_descriptors", tmp_path / "own")
    assert set((tmp_path / "own").read_text()) == {"x"}
    assert lines(tmp_path / "marker") == ["B|pid|outer", "B|pid|inner", "E|pid", "E|pid"]


def test_a_file_size_limit_does_not_kill_the_program(tmp_path):
    run(WORKLOAD, "file_size_limit", tmp_path / "marker")
    assert 0 < (tmp_path / "marker").stat().st_size <= 100


@pytest.mark.parametrize(
    ("name", "cause"), [("missing/marker", "No such file"), ("pipe", "no regular file")]
)
def test_a_bad_path_is_named_and_the_rest_is_recorded(tmp_path, name, cause):
    os.mkfifo(tmp_path / "pipe")
    message = run(WORKLOAD, "markers", tmp_path / name).stdout
    assert str(tmp_path / name) in message
    assert cause in message
    record_markers(tmp_path, name, "markers")
    assert cause in " ".join(kernlap("report", tmp_path / "t").stdout.split())
    assert len(view(tmp_path / "t", "spans")) == 2
