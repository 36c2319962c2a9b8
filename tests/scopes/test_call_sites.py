"""Work outside any node is credited to the function that made it."""

import os
import re
import shutil
import socket
from collections import Counter

import pytest

from support.product import BUILD, kernlap, program, record, run, view

WORKLOAD = program("scopes_cxx_workload")
RESIZE = "vision::resize(simnpu_stream*)"


def record_copy(folder, *objcopy_flags, call_sites="on"):
    run("objcopy", *objcopy_flags, WORKLOAD, folder / "app")
    settings = {"backends": "npu_stub", "call_sites": call_sites}
    record(folder / "t", folder / "app", settings=settings, env={"LD_LIBRARY_PATH": BUILD / "lib"})
    return folder / "t"


def launchers(trace):
    return Counter(row["node"] for row in view(trace, "tasks"))


def offsets(trace):
    nodes = launchers(trace)
    assert nodes.pop("annotated") == 2
    assert list(nodes.values()) == [2, 2]
    return [re.fullmatch(r"app\+(0x[0-9a-f]+)", node)[1] for node in nodes]


def report(trace):
    return " ".join(kernlap("report", trace).stdout.split())


def test_launches_and_allocations_get_their_demangled_function(tmp_path):
    trace = record_copy(tmp_path)
    assert launchers(trace) == {RESIZE: 4, "annotated": 2}
    assert {row["node"] for row in view(trace, "allocations")} == {"vision::load_weights()"}


def test_it_is_off_unless_asked_for(tmp_path):
    assert launchers(record_copy(tmp_path, call_sites="off")) == {None: 4, "annotated": 2}


def test_a_stripped_program_gives_offsets_that_addr2line_takes(tmp_path):
    for offset in offsets(record_copy(tmp_path, "--strip-all")):
        assert "resize" in run("addr2line", "-f", "-e", WORKLOAD, offset).stdout


def test_no_debuginfod_server_is_asked(tmp_path):
    trace = record_copy(tmp_path, "--strip-all")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        env = {
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.getsockname()[1]}",
            "DEBUGINFOD_CACHE_PATH": tmp_path / "cache",
            "DEBUGINFOD_TIMEOUT": 1,
            "no_proxy": "*",
        }
        assert "app+0x" in kernlap("report", trace, "--view", "nodes", env=env).stdout
        with pytest.raises(BlockingIOError):
            server.accept()
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize(
    ("replace", "cause"),
    [
        (lambda path: shutil.copy(program("scopes_workload"), path), "no longer the build"),
        (lambda path: path.write_text("no ELF"), "cannot be read"),
        (lambda path: None, "cannot be read"),
        (os.mkfifo, "cannot be read"),
    ],
    ids=["rebuilt", "foreign", "gone", "pipe"],
)
def test_another_file_in_its_place_gives_no_names(tmp_path, replace, cause):
    trace = record_copy(tmp_path)
    (tmp_path / "app").unlink()
    replace(tmp_path / "app")
    assert len(offsets(trace)) == 2
    assert report(trace).count(cause) == 1
