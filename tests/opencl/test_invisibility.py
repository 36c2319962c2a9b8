"""A program sees the same answers with kernlap as without."""

from opencl.scenarios import SYNCHRONOUS, record_unchanged, statuses, tasks_of
from support.product import view


def test_queue_properties_and_event_times_are_as_asked_for(trace):
    output = record_unchanged(trace, "invisibility", "queues")
    assert "ask_time(event) = -7" in output
    assert "ask_time(event) = 0" in output
    assert set(statuses(tasks_of(trace))) == {"ok"}


def test_profiling_stays_on_when_the_program_turns_it_off(trace):
    record_unchanged(trace, "invisibility", "changed_properties", quirk="switchable")
    assert statuses(tasks_of(trace)) == {"ok": 2}


def test_a_refused_call_keeps_its_error_and_is_no_task(trace):
    record_unchanged(trace, "invisibility", "refusals")
    assert tasks_of(trace) == []
    assert view(trace, "losses") == []


def test_reference_counts_and_errno_are_unchanged(trace):
    record_unchanged(trace, "invisibility", "references", env=SYNCHRONOUS)
    assert statuses(tasks_of(trace)) == {"ok": 4}
