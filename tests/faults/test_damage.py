"""What a user sees of a damaged trace. test_segment.c tries every byte."""

import pytest

from faults.frames import split_frames
from faults.runs import losses
from support.product import kernlap, view


@pytest.fixture
def segment(job):
    job.alone("flight", 401, 1, drain_interval="100s")
    return job.segments()[0]


def steps(trace):
    return [row["step"] for row in view(trace, "tasks")]


def test_a_cut_trace_gives_its_whole_frames_and_a_warning(job, segment):
    whole = segment.read_bytes()
    frames, counts = split_frames(whole), []
    for frame in frames:
        found = []
        for size in (frame.start, frame.start + 1, frame.end - 1):
            segment.write_bytes(whole[:size])
            result = kernlap("report", job.trace, "--view=tasks", "--format=csv")
            assert "Lost" in result.stderr
            found.append(result.stdout.count("gemm"))
        assert len(set(found)) == 1
        counts.append(found[0])
    assert sorted(set(counts)) == [0, 1, 101, 201, 301, 401]
    for size in (0, 5, 11):
        segment.write_bytes(whole[:size])
        assert losses(job.trace) == {"frames": 1}


def test_a_damaged_frame_costs_only_itself(job, segment):
    whole = segment.read_bytes()
    missing = []
    for frame in split_frames(whole):
        damaged = bytearray(whole)
        damaged[(frame.start + frame.end) // 2] ^= 0x10
        segment.write_bytes(damaged)
        assert losses(job.trace) == {"frames": 1}
        missing += set(range(401)) - set(steps(job.trace))
    assert sorted(missing) == list(range(401))


def test_a_repeated_frame_counts_once(job, segment):
    whole = segment.read_bytes()
    segment.write_bytes(whole + whole[split_frames(whole)[2].start :])
    assert steps(job.trace) == list(range(401))


def test_a_newer_version_is_refused_by_name(job, segment):
    segment.write_bytes(b"KERNLAP\n\x02" + segment.read_bytes()[9:])
    message = kernlap("report", job.trace, status=1).stderr
    assert segment.name in message
    assert "format version 2" in message
    assert "newer kernlap" in message
