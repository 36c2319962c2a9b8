"""The scope tree and accumulators, as the process prints them and as views."""

import re

import pytest

from support.product import kernlap, program, record, run, view

WORKLOAD = program("scopes_workload")
CXX_WORKLOAD = program("scopes_cxx_workload")
MS = 1_000_000
ROUND = ["  round #{}", "    fold", "    clean"]
TREE = ["compile", "  parse", *(line.format(lap) for lap in (1, 2, 3) for line in ROUND)]


def printed(text, section):
    """The rows under each heading that starts so: (label, seconds, second column, count)."""
    blocks = re.findall(rf"^{section}.*\n.*\n((?: .*\n)*)", text, re.M)
    rows = re.findall(r"^ +(\S+) +(\S+) +(\S+)  (.*)$", "".join(blocks), re.M)
    return [(label, total, second, count) for total, second, count, label in rows]


def counts(text, section):
    return [(row[0], row[3]) for row in printed(text, section)]


def record_workload(trace, *arguments, backends="none", **options):
    settings = {"backends": backends, "on_full": "wait"}
    return record(trace, WORKLOAD, *arguments, settings=settings, **options).stdout


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    trace = tmp_path_factory.mktemp("tree") / "trace"
    record_workload(trace, "tree", backends="npu_stub")
    return trace


def test_the_process_prints_its_tree_without_a_recording(tmp_path):
    text = run(WORKLOAD, "tree", cwd=tmp_path).stdout
    assert counts(text, "Thread") == [(label, "1") for label in TREE]
    assert counts(text, "Sums") == [
        ("compile/parse", "1"),
        ("compile/round/fold", "3"),
        ("compile/round/clean", "3"),
    ]
    assert sum(float(row[2][:-1]) for row in printed(text, "Sums")) == pytest.approx(100, abs=0.2)
    assert printed(text, "Accumulators")[:5] == [
        ("match", "0.000012", "100.0%", "9"),
        ("  match.add.fused", "0.000003", "25.0%", "3"),
        ("  match.conv", "0.000009", "75.0%", "6"),
        ("rematch", "0.000015", "100.0%", "3"),
        ("  rematch.conv", "0.000015", "100.0%", "3"),
    ]
    assert counts(text, "Accumulators")[5:] == [("(no prefix)", "3"), ("  timed", "3")]
    assert not list(tmp_path.iterdir())


def test_the_view_has_the_same_tree_and_self_times_add_up(tree):
    rows = view(tree, "scopes")
    assert [row["scope"] for row in rows] == TREE
    assert sum(row["self_ns"] for row in rows) == rows[0]["total_ns"] > 0
    assert [row["lap"] for row in rows if row["name"] == "round"] == [1, 2, 3]


def test_device_time_goes_to_the_launching_scope_and_those_around_it(tree):
    rows = view(tree, "scopes")
    assert [row["tasks"] for row in rows] == [4, 0, *[1, 1, 0] * 3]
    expected_ms = [7, 0, 1, 1, 0, 2, 2, 0, 3, 3, 0]
    assert [row["device_ns"] / MS for row in rows] == pytest.approx(expected_ms, rel=0.02)


def test_sums_of_leaves_add_laps_up(tree):
    sums = {row["path"]: row for row in view(tree, "scope_sums")}
    folds = [row for row in view(tree, "scopes") if row["name"] == "fold"]
    assert set(sums) == {"compile/parse", "compile/round/fold", "compile/round/clean"}
    for column in ("calls", "total_ns", "device_ns", "tasks"):
        assert sums["compile/round/fold"][column] == sum(row[column] for row in folds)
    assert sum(row["share"] for row in sums.values()) == pytest.approx(1, abs=1e-3)


def test_accumulators_are_grouped_by_prefix(tree):
    rows = [tuple(row.values()) for row in view(tree, "accumulators")]
    assert rows[:3] == [
        ("match", "match.add.fused", 3, 3000, 0.25, 9, 12000),
        ("match", "match.conv", 6, 9000, 0.75, 9, 12000),
        ("rematch", "rematch.conv", 3, 15000, 1, 3, 15000),
    ]
    assert [row[:3] for row in rows[3:]] == [(None, "timed", 3)]


def test_threads_share_no_stack_and_lose_no_count(tmp_path):
    text = record_workload(tmp_path / "t", "threads")
    assert counts(text, "Thread") == [("outer", "5000"), ("  inner", "5000")] * 4
    assert counts(text, "Sums") == [("outer/inner", "20000")]
    assert counts(text, "Accumulators")[1] == ("  shared.calls", "20000")
    rows = view(tmp_path / "t", "scopes")
    assert [(row["path"], row["calls"]) for row in rows] == [
        ("outer", 5000),
        ("outer/inner", 5000),
    ] * 4
    assert view(tmp_path / "t", "accumulators")[0]["count"] == 20000


def test_a_reset_under_an_open_scope_keeps_it_and_counts_from_then():
    before, since_ns, after = re.split(r"since the reset: (\d+)\n", run(WORKLOAD, "reset").stdout)
    assert counts(before, "Thread") == [("outer", "open"), ("  kept", "1")]
    assert counts(after, "Thread") == [("outer", "1"), ("  kept", "1")]
    assert float(printed(after, "Thread")[0][1]) * 1e9 <= int(since_ns)
    assert "forgotten" not in before + after


def test_resets_from_another_thread_leave_the_tree_in_shape():
    text = run(WORKLOAD, "threads", "with resets").stdout
    assert {row[0] for row in printed(text, "Thread")} <= {"outer", "  inner"}


def test_a_scope_that_an_exception_leaves_has_its_time(tmp_path):
    text = record(tmp_path / "t", CXX_WORKLOAD, settings={"backends": "none"}).stdout
    rows = view(tmp_path / "t", "scopes")
    labels = ["annotated", "  thrown #1", "handler"]
    assert [row["scope"] for row in rows] == [row[0] for row in printed(text, "Thread")] == labels
    assert rows[1]["total_ns"] > MS
    assert float(printed(text, "Thread")[1][1]) > 0.001
    assert view(tmp_path / "t", "accumulators")[0]["total_ns"] > MS


def test_more_than_ten_thousand_siblings_keep_their_order(tmp_path):
    text = record_workload(tmp_path / "t", "laps", 10_050)
    expected = [f"round #{lap}" for lap in range(10_050)]
    assert [row[0] for row in printed(text, "Thread")] == expected
    assert [row["scope"] for row in view(tmp_path / "t", "scopes")] == expected


def test_endless_laps_take_bounded_room_and_lose_no_call(tmp_path):
    text = record_workload(tmp_path / "t", "laps", 70_000)
    assert "shown without their numbers" in text
    assert len(printed(text, "Thread")) <= 65_536
    assert counts(text, "Sums") == [("round", "70000")]
    assert len(view(tmp_path / "t", "scopes")) <= 65_536
    assert view(tmp_path / "t", "scope_sums")[0]["calls"] == 70_000


def test_scopes_are_saved_without_an_exit(tmp_path):
    record_workload(tmp_path / "t", "killed", status=137)
    outer, done = view(tmp_path / "t", "scopes")
    assert (outer["unfinished"], outer["total_ns"], outer["self_ns"]) == (1, None, None)
    assert (done["path"], done["unfinished"]) == ("outer/done", 0)


def test_names_stay_text(tmp_path):
    name = '"a\\.%s\n\x1b[31m\u009b'
    text = record_workload(tmp_path / "t", "named", name)
    assert counts(text, "Thread") == [('"a\\.%s\\x0a\\x1b[31m\\u009b', "1")]
    assert view(tmp_path / "t", "scopes")[0]["name"] == name
    assert view(tmp_path / "t", "accumulators")[0]["name"] == name
    assert "\x1b" not in text + kernlap("report", tmp_path / "t", "--view", "scopes").stdout


def test_nothing_gives_valid_empty_output(tmp_path):
    assert record_workload(tmp_path / "t", "named") == "No scope has ended.\n"
    for name in ("scopes", "scope_sums", "accumulators"):
        assert view(tmp_path / "t", name) == []


def test_a_forked_child_starts_afresh():
    text = run(WORKLOAD, "forked").stdout
    assert counts(text, "Thread") == [("child", "1")]
    assert "parent" not in text


def test_bad_calls_are_counted_and_add_nothing(tmp_path):
    assert record_workload(tmp_path / "t", "bad_calls") == "No scope has ended.\n"
    assert [(row["what"], row["count"]) for row in view(tmp_path / "t", "losses")] == [("calls", 2)]
    assert [row["name"] for row in view(tmp_path / "t", "accumulators")] == ["after the stop"]
