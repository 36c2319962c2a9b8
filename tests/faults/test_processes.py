"""Forks, threads and other things that programs do: no deadlock, no mixed data."""

import pytest

from faults.runs import WORKLOAD, losses, span_names
from support.product import BUILD, KERNLAP, SANITIZED, program, run, view


@pytest.mark.skipif(SANITIZED, reason="a fork can inherit a held lock of the sanitizer's")
def test_children_of_a_threaded_program_each_have_their_own_records(job):
    job.recorded("forks", 40)
    spans = view(job.trace, "spans")
    (parent,) = {row["pid"] for row in spans if row["name"] == "parent"}
    steps = [row for row in spans if row["name"] != "parent"]
    assert sorted(row["step"] for row in steps) == list(range(40))
    assert len({row["pid"] for row in steps} - {parent}) == 40
    assert all(row["tid"] == row["pid"] for row in steps)
    assert not losses(job.trace)
    assert not job.leftovers()


@pytest.mark.skipif(SANITIZED, reason="the leak check of a child looks for its parent's threads")
def test_a_child_that_only_exits_leaves_the_recording_alone(job):
    job.recorded("silent_children")
    assert span_names(job.trace) == ["parent"]
    assert len(job.segments()) == 1


def test_exec_keeps_both_images_apart(job):
    job.recorded("hang", "exec")
    first, second = view(job.trace, "processes")
    assert first["pid"] == second["pid"]
    assert {row["name"]: row["model"] for row in view(job.trace, "spans")} == {
        "detector": "detector",
        "done": "detector",
        "conv": "detector",
        "after exec": "fault_workload",
    }
    assert not losses(job.trace)
    assert not job.leftovers()


def test_a_daemon_records_after_record_has_ended(job):
    with job.started(KERNLAP, "record", "--", WORKLOAD, "daemon") as process:
        assert process.wait(timeout=60) == 0
        process.stdin.close()
        process.stdout.read()
    pids = {row["name"]: row["pid"] for row in view(job.trace, "spans")}
    assert pids["before"] != pids["daemon"]
    assert not losses(job.trace)
    assert not job.leftovers()


def test_ten_thousand_short_threads_fit_a_small_buffer_without_a_drain(job):
    job.recorded("threads", 10_000, buffer_size="1MiB", drain_interval="100s")
    assert sorted(row["step"] for row in view(job.trace, "spans")) == list(range(10_000))
    assert not losses(job.trace)


def test_work_in_an_exit_handler_is_recorded(job):
    job.alone("atexit")
    assert not job.leftovers()
    assert span_names(job.trace) == ["at exit"]


def test_the_process_ends_with_the_last_of_its_own_threads(job):
    assert job.alone("pthread_exit").stdout == "at exit\n"
    assert not job.leftovers()
    assert span_names(job.trace) == ["last thread", "at exit"]


def test_a_cancelled_thread_keeps_no_lock(job):
    job.alone("cancel")
    assert span_names(job.trace) == ["after"]


def test_dlclose_ends_nothing(job):
    run(program("fault_unloader"), BUILD / "lib" / "libkernlap.so", env=job.variables())
    assert not job.leftovers()
    assert span_names(job.trace) == ["loaded", "loaded"]


@pytest.mark.skipif(SANITIZED, reason="the drain then shares descriptors, for the sanitizer's sake")
@pytest.mark.parametrize("fault", [None, "full 1 1000000"])
def test_nothing_is_written_to_a_reused_descriptor(job, fault):
    own_file = job.folder / "own"
    job.alone("descriptors", own_file, 3000, fault=fault)
    assert own_file.read_bytes() == b""
    assert [row["step"] for row in view(job.trace, "spans")] == list(range(3000))
