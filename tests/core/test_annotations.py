"""What the calls of <kernlap/kernlap.h> put into a trace."""

import pytest

from support.product import program, record, run, view

ANNOTATED = program("annotated")
EVENT_TYPES = [
    *("UNKNOWN", "OPEN", "PROCESS", "CLOSE", "NOT_READY", "READY_FOR_PROCESS", "READY_FOR_CLOSE"),
    *("THROTTLED", "UNTHROTTLED", "CPU_TASK_USER", "CPU_TASK_SYSTEM", "GPU_TASK", "DSP_TASK"),
    *("TPU_TASK", "GPU_CALIBRATION", "PACKET_QUEUED", "GPU_TASK_INVOKE", "TPU_TASK_INVOKE"),
    *("CPU_TASK_INVOKE", "GPU_TASK_INVOKE_ADVANCED", "TPU_TASK_INVOKE_ASYNC"),
]


def play(trace, scenario, **settings):
    return record(trace, ANNOTATED, scenario, settings={"backends": "none", **settings})


def pick(rows, *columns):
    return [tuple(row[column] for column in columns) for row in rows]


@pytest.mark.parametrize("counter", ["auto", "clock_gettime"])
def test_spans_carry_the_innermost_model_step_and_node(trace, counter):
    play(trace, "nest", host_counter=counter)
    expected = [("model", "detector", "detector", None, None)]
    for step in (-1, 0, 1):
        expected += [
            ("step", "step", "detector", step, None),
            ("node", "block", "detector", step, "block"),
            ("scope", "setup", "detector", step, "block"),
            ("node", "conv", "detector", step, "conv"),
        ]
    expected.append(("scope", "outside", "annotated", None, None))
    assert pick(view(trace, "spans"), "kind", "name", "model", "step", "node") == expected
    assert view(trace, "losses") == []


@pytest.mark.parametrize("counter", ["auto", "clock_gettime"])
def test_span_times_are_on_the_monotonic_raw_clock(trace, counter):
    lines = play(trace, "clock", host_counter=counter).stdout.splitlines()
    spans = view(trace, "spans")
    assert len(spans) == len(lines) == 200
    slack_ns = 300  # The host map's own error, and an unordered read of the counter.
    for span, line in zip(spans, lines, strict=True):
        before, inside, after = map(int, line.split())
        assert before - slack_ns <= span["start_ns"] <= inside + slack_ns
        assert inside - slack_ns <= span["end_ns"] <= after + slack_ns


def test_scope_macros_close_on_every_exit(trace):
    play(trace, "guards")
    assert pick(view(trace, "spans"), "name", "depth") == [
        ("return", 0),
        ("second in a block", 1),
        ("break", 0),
        ("step", 0),
        ("after", 0),
    ]
    assert view(trace, "losses") == []


def test_scope_macros_close_on_a_cpp_exception(trace):
    record(trace, program("from_cpp"))
    assert pick(view(trace, "spans"), "name", "node") == [
        ("cpp", None),
        ("throws", "throws"),
        ("handler", None),
    ]
    assert pick(view(trace, "events"), "type", "data") == [("PROCESS", 7)]


@pytest.mark.parametrize("command", [("annotated_disabled", "nest"), ("from_cpp_disabled",)])
def test_klap_disable_leaves_nothing_of_kernlap(trace, command):
    assert "klap_" not in run("nm", "--undefined-only", program(command[0])).stdout
    record(trace, program(command[0]), *command[1:])
    assert view(trace, "spans") == []


def test_calls_do_nothing_until_kernlap_is_started(tmp_path):
    for scenario in ("nest", "misuse", "pools", "events", "tensors", "adopt"):
        result = run(ANNOTATED, scenario, cwd=tmp_path)
        assert result.stdout + result.stderr == ""
    assert list(tmp_path.iterdir()) == []


def test_a_worker_adopts_a_context_and_gives_it_back(trace):
    play(trace, "adopt")
    spans = {span["name"]: span for span in view(trace, "spans")}
    assert pick([spans["adopted"], spans["own"]], "model", "step", "node") == [
        ("pooled", 9, "matmul"),
        ("annotated", None, None),
    ]
    assert spans["adopted"]["tid"] != spans["matmul"]["tid"]


def test_misuse_is_counted_and_survived(trace):
    play(trace, "misuse")
    assert dict(pick(view(trace, "losses"), "what", "count")) == {
        "klap_end calls": 2,
        "span names": 1,
        "calls": 6,
        "frees": 1,
    }
    assert pick(view(trace, "spans"), "name") == [("(no name)",), ("survived",)]


def test_every_event_type_keeps_its_number_time_and_64_bits_of_data(trace):
    play(trace, "events")
    columns = "type", "time_ns", "packet_timestamp", "is_finish", "data", "node", "stream"
    assert pick(view(trace, "events"), *columns) == [
        (name, 1000 + number, number, bool(number % 2), 2**63 - 1 - number, "source", "frames")
        for number, name in enumerate(EVENT_TYPES)
    ]


@pytest.mark.parametrize("disabled", EVENT_TYPES)
def test_each_event_type_can_be_turned_off(trace, disabled):
    play(trace, "events", events_disabled=disabled.lower())
    assert [row["type"] for row in view(trace, "events")] == [
        name for name in EVENT_TYPES if name != disabled
    ]


def test_a_span_can_be_reported_later_for_another_thread(trace):
    play(trace, "later")
    columns = "tid", "kind", "name", "model", "step", "node", "start_ns", "end_ns"
    assert pick(view(trace, "spans"), *columns) == [
        (4242, "node", "late", "other", 3, "late", 5000, 7000)
    ]
    assert pick(view(trace, "losses"), "what", "count") == [("calls", 1)]


def test_a_pause_keeps_contexts_and_live_allocations(trace):
    play(trace, "pause")
    spans = view(trace, "spans")
    assert pick(spans, "name", "model") == [
        ("into the pause", "annotated"),
        ("loaded while paused", "loaded while paused"),
        ("resumed", "loaded while paused"),
    ]
    assert all(span["end_ns"] for span in spans)
    assert set(pick(view(trace, "memory"), "model", "peak_bytes", "live_bytes")) == {
        ("annotated", 1, 0),
        ("loaded while paused", 1000, 1000),
    }


def test_delay_and_duration_choose_a_window(trace):
    flags = "--delay", "400ms", "--duration", "1"
    certain = record(trace, ANNOTATED, "window", flags=flags).stdout.split()
    names = [span["name"] for span in view(trace, "spans")]
    assert "late" not in names
    assert certain, "the machine was too slow to show either edge"
    assert all((name in names) == (name == "inside") for name in certain)


def test_a_full_buffer_drops_counts_and_misattributes_nothing(trace):
    play(trace, "flood", buffer_size="256KiB", drain_interval="5ms")
    spans = view(trace, "spans")
    lost = dict(pick(view(trace, "losses"), "what", "count"))
    assert lost["spans"] > 0
    assert len(spans) + lost["spans"] == 2 * 20000 * 4
    assert sum(span["end_ns"] is None for span in spans) == lost.get("span ends", 0)
    assert len(set(pick(spans, "tid", "model"))) <= 2
    inner = [span for span in spans if span["name"] == "inner"]
    assert {(span["node"], span["depth"]) for span in inner} == {("outer", 3)}
    assert len(set(pick(inner, "model", "step"))) == len(inner)


def test_on_full_wait_loses_nothing(trace):
    play(trace, "flood", buffer_size="256KiB", drain_interval="1h", on_full="wait")
    assert view(trace, "losses") == []
    assert set(pick(view(trace, "nodes"), "model", "node", "calls")) >= {
        ("a", "outer", 20000),
        ("b", "outer", 20000),
    }


def test_only_chosen_models_are_recorded(trace):
    play(trace, "flood", models="b, absent", on_full="wait")
    assert {row["model"] for row in view(trace, "nodes")} == {"b"}


def test_zero_dynamic_and_many_dimensions_survive(trace):
    play(trace, "tensors")
    tensors = view(trace, "tensors")
    outputs = [row for row in tensors if row["role"] == "output"]
    assert pick(outputs, "node", "dtype", "layout", "shape") == [
        ("concat", "bfloat16", "NCHW", [0, -1, 2**40, 1, 2, 3, 4, 5, 6, 7])
    ]
    inputs = [row for row in tensors if row["role"] == "input"]
    assert sorted(pick(inputs, "index", "shape")) == [(index, []) for index in range(100)]


@pytest.mark.parametrize(("scenario", "name"), [("tensors", "shapes"), ("pools", "memory")])
def test_a_kind_of_record_can_be_turned_off(trace, scenario, name):
    play(trace, scenario, **{name: "off"})
    assert view(trace, "tensors") + view(trace, "allocations") + view(trace, "losses") == []
    assert view(trace, "spans")


def test_a_free_is_credited_to_the_owner(trace):
    play(trace, "pools")
    columns = "device", "pool", "model", "allocations", "peak_bytes", "live_bytes"
    assert set(pick(view(trace, "memory"), *columns)) == {
        ("NPU 0", "arena", "a", 2, 300, 200),
        ("NPU 0", "arena", "b", 1, 7, 7),
    }
    live = [row for row in view(trace, "allocations") if row["live"]]
    assert pick(live, "model", "node", "bytes") == [("a", None, 200), ("b", "leaky", 7)]


def test_errno_is_left_alone(trace):
    assert play(trace, "errno").stdout == "1\n"
