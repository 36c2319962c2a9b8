"""A trace holds command lines and names, so who can read it and what it may touch matter."""

import os
import shutil
import signal
import stat

import pytest

from faults.frames import split_frames
from faults.runs import WORKLOAD, Run, losses, span_names
from support.product import SANITIZED, run

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="it gives a file to another account")
NOBODY = 65534


@pytest.mark.parametrize("mask", [0o077, 0o027, 0o002])
def test_a_trace_follows_the_umask_and_a_buffer_is_private(job, mask):
    previous = os.umask(mask)
    try:
        job.recorded("mark", "a")
        job.alone("hang", "kill", status=-signal.SIGKILL)
    finally:
        os.umask(previous)
    assert stat.S_IMODE(job.trace.stat().st_mode) == 0o777 & ~mask
    assert {stat.S_IMODE(path.stat().st_mode) for path in job.trace.iterdir()} == {0o666 & ~mask}
    assert stat.S_IMODE(job.leftovers()[0].stat().st_mode) == 0o600


def test_a_trace_never_holds_the_environment(job, monkeypatch):
    monkeypatch.setenv("SOME_VARIABLE", "private value")
    job.recorded("mark", "public value", backends="npu_stub")
    frames = split_frames(job.segments()[0].read_bytes())
    content = b"".join(frame.content for frame in frames)
    content += (job.trace / "kernlap-run.txt").read_bytes()
    assert b"public value" in content
    assert b"private value" not in content
    assert b"SOME_VARIABLE" not in content


@pytest.fixture
def victim(job):
    path = job.folder / "victim"
    path.write_text("precious")
    yield path
    assert path.read_text() == "precious"


def test_a_link_in_place_of_the_run_file_is_refused(job, victim):
    job.trace.mkdir()
    (job.trace / "kernlap-run.txt").symlink_to(victim)
    assert "symbolic link" in job.recorded("mark", "a", flags=["--force"], status=1).stderr


def test_a_link_in_place_of_a_segment_is_not_written_through(job, victim):
    with job.started(WORKLOAD, "hang", "wait") as process:
        process.stdout.readline()
        link = job.folder / "link"
        link.symlink_to(victim)
        link.replace(job.segments()[0])
        process.stdin.close()
        assert process.wait() == 0


def test_a_link_in_place_of_a_buffer_is_not_followed(job):
    job.alone("hang", "kill", status=-signal.SIGKILL)
    (buffer,) = job.leftovers()
    target = buffer.rename(job.folder / "target")
    content = target.read_bytes()
    buffer.symlink_to(target)
    assert losses(job.trace) == {"frames": 1}
    assert target.read_bytes() == content


@needs_root
def test_a_buffer_of_another_account_is_not_believed(job):
    job.alone("hang", "kill", status=-signal.SIGKILL, drain_interval="100s")
    os.chown(job.leftovers()[0], NOBODY, NOBODY)
    assert span_names(job.trace) == []
    assert losses(job.trace) == {"frames": 1}


def test_force_removes_only_our_own_files(job, victim):
    job.alone("hang", "kill", status=-signal.SIGKILL)
    (job.trace / "notes.txt").write_text("mine")
    (job.trace / "folder").mkdir()
    kept = shutil.copy(job.segments()[0], job.trace / "folder")
    (job.trace / "1-0000000000000001.000000.klap").symlink_to(victim)
    assert "--force" in job.recorded("mark", "new", status=1).stderr
    job.recorded("mark", "new", flags=["--force"])
    assert span_names(job.trace) == ["new"]
    assert (job.trace / "notes.txt").read_text() == "mine"
    assert os.path.exists(kept)
    assert not job.leftovers()


def test_force_removes_nothing_while_a_process_still_writes(job):
    for _ in range(8):
        job.alone("mark", "finished")
    with job.started(WORKLOAD, "hang", "wait") as process:
        process.stdout.readline()
        assert "still running" in job.recorded("mark", "new", flags=["--force"], status=1).stderr
        assert len(job.segments()) == 9


def test_a_path_with_spaces_and_accents_survives_a_crash(tmp_path):
    job = Run(tmp_path / "données d'été %s")
    job.alone(*job.counting(20, "kill"), status=-signal.SIGKILL)
    assert not job.check_accounts()


@needs_root
@pytest.mark.skipif(SANITIZED, reason="the leak check cannot inspect such a program")
def test_a_program_with_raised_rights_ignores_our_variables(job):
    copy = shutil.copy(WORKLOAD, job.folder)
    os.chown(copy, -1, NOBODY)
    os.chmod(copy, 0o2700 | stat.S_IXGRP)
    answer = run(copy, "state", env=job.variables()).stdout
    if answer.startswith("secure 0"):
        pytest.skip("this file system ignores the setgid bit")
    assert answer == "secure 1, state 0\n"
    assert not job.trace.exists()
