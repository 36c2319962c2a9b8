import json
import re

import pytest

from support.export_scene import write_scene
from support.product import kernlap
from support.trace_writer import Trace

HOSTILE = b"</script><img src=x onerror=alert(1)>'\"&amp;<!--\x1b\xe2\x80\xae\xff"
HOSTILE_SHOWN = "</script><img src=x onerror=alert(1)>'\"&amp;<!--\\x1b\\u202e\ufffd"


@pytest.fixture
def show(browser):
    """Opens a trace's report. The page must then have no script error, and load nothing."""

    def open_report(trace, *flags, **options):
        assert browser.problems == []
        path = trace.with_suffix(".html")
        kernlap("report", trace, "--format", "html", "-o", path, *flags)
        path.read_text("utf-8")
        browser.open(path, **options)
        return path

    browser.problems = []
    yield open_report
    assert browser.each("body", "it.innerHTML.split('<script')[0].match(/NaN|undefined/)") == [None]
    assert browser.problems == []


def write_steps(trace, lengths=(90, 10, 30, 20), name=None, models=("net",)):
    """Two nodes launch a kernel each. `lengths` are the steps' latencies in microseconds."""
    with Trace(trace) as writer:
        process = writer.process(program=name or "program")
        queue = process.device(name or "gpu").queue(name)
        now = 1000
        for step, length in enumerate(lengths):
            for model in models:
                end = now + 1000 * length
                with process.model(name or model, now, end), process.step(step, now, end):
                    process.allocate(queue.device, 1024 * length, now, freed=end)
                    for index, node in enumerate(["first", "second"]):
                        start, run = now + 2000 * index, now + 250 * length * (index + 2)
                        with process.node(name or node, start, start + 2000):
                            launch = (start + 1000, start + 1100)
                            queue.task(name or f"k{index}", run, run + 200 * length, launch=launch)
                now = end + 1000
        if name:
            process.notice(name)
    return trace


def chart(browser, kind):
    (text,) = browser.each(f"[data-kind={kind}]", "it.dataset.chart")
    return json.loads(text)


def test_the_typical_step_has_an_arrow_from_each_node_to_its_task(browser, show, trace):
    show(write_steps(trace))
    assert browser.each(".timeline .note")[0].startswith("Step 3 of net took 20 us")
    assert browser.each(".mark") == ["first", "second", "k0", "k1"]
    marks = browser.boxes(".mark rect")
    arrows = browser.boxes(".arrow")
    for arrow, node, task in zip(arrows, marks[:2], marks[2:], strict=True):
        assert arrow["left"] == pytest.approx(node["x"] + node["width"] / 2, abs=1)
        assert arrow["top"] == pytest.approx(node["bottom"], abs=2)
        assert arrow["right"] == pytest.approx(task["left"], abs=4)
        assert arrow["bottom"] == pytest.approx(task["top"], abs=2)
    assert marks[2]["width"] / marks[0]["width"] == pytest.approx(2, rel=0.02)


def test_an_inferred_step_has_arrows_from_its_launch_calls(browser, show, trace):
    with Trace(trace) as writer:
        process = writer.process()
        queue = process.device().queue()
        for now in range(1000, 201_000, 10_000):
            for name, at in ("a", now), ("b", now + 2000), ("c", now + 4000):
                queue.task(name, at + 1500, at + 3000, launch=(at, at + 1400), api="run")
    show(trace)
    assert browser.each(".timeline .note")[0].startswith("Inferred step ")
    assert browser.each(".mark") == ["run", "run", "run", "a", "b", "c"]
    assert len(browser.boxes(".arrow")) == 3


def test_pointing_zooming_and_choosing_a_model(browser, show, trace):
    show(write_steps(trace, models=["a", "b"]))
    x, y = browser.point_at(".mark:nth-of-type(3)")
    assert "Launched by first" in browser.each(".tooltip")[0]
    assert browser.each(".mark:not(.dimmed)") == ["first", "k0"]
    browser.mouse("Pressed", x - 50, y)
    browser.mouse("Moved", x + 50, y)
    browser.mouse("Released", x + 50, y)
    assert browser.each(".mark") == ["k0"]
    browser.click(".mark", clicks=2)
    assert len(browser.each(".mark")) == 4
    browser.click(".tabs button:last-child")
    assert " of b took " in browser.each(".timeline .note")[0]


def test_latency_and_memory_are_drawn_to_scale(browser, show, trace):
    show(write_steps(trace))
    heights = browser.each(".latency .dot", "it.cy.baseVal.value")
    floor = max(browser.each(".latency .grid", "it.y1.baseVal.value"))
    scale = 90 / (floor - heights[0])
    assert [(floor - y) * scale for y in heights] == pytest.approx([90, 10, 30, 20], rel=1e-3)
    (series,) = chart(browser, "memory")["series"]
    assert [point["last"] // 1024 for point in series["points"]] == [90, 0, 10, 0, 30, 0, 20, 0]
    assert browser.each(".memory .legend span") == ["net: peak 90 KiB"]
    browser.point_at(".memory svg")
    assert browser.each(".tooltip")[0].endswith("net: 90 KiB")


def test_it_says_what_the_text_report_says(browser, show, trace):
    show(write_steps(trace))
    text = " ".join(kernlap("report", trace).stdout.split())
    sentences = browser.each("h1, main p:not(.note)")
    assert len(sentences) > 5
    assert browser.each(".lead") != []
    assert [sentence for sentence in sentences if sentence not in text] == []
    assert browser.each("table[data-view^=kernel]") != []


def test_tables_sort_by_value_and_keep_absent_values_last(browser, show, trace):
    with Trace(trace) as writer:
        queue = writer.process().device().queue()
        queue.task("k10", 1000, 1900)
        queue.task("k9", 10_000, 2_010_000)
        queue.task("k2", launch=(50, 60), status="untimed")
        queue.task("k1", 3_000_000, 3_030_000)
    show(trace, "--view", "kernels")
    headings = browser.each("th")

    def sorted_by(heading):
        browser.click(f"th:nth-child({headings.index(heading) + 1})")
        return browser.each(f"td:nth-child({headings.index('name') + 1})")

    assert sorted_by("name") == ["k1", "k2", "k9", "k10"]
    assert sorted_by("total") == ["k9", "k1", "k10", "k2"]
    assert sorted_by("total") == ["k10", "k1", "k9", "k2"]
    assert sorted_by("share") == ["k9", "k1", "k10", "k2"]
    assert browser.each("[aria-sort]") == ["share"]


@pytest.mark.parametrize("flags", [[], ["--view", "tasks"]])
def test_hostile_names_stay_text(browser, show, trace, flags):
    show(write_steps(trace, name=HOSTILE), *flags)
    assert HOSTILE_SHOWN in browser.each("td")
    if not flags:
        assert HOSTILE_SHOWN in browser.evaluate("document.title")
        assert browser.each(".latency .legend span") == [HOSTILE_SHOWN]
        browser.point_at(".mark")
        assert browser.each(".tooltip")[0].startswith(HOSTILE_SHOWN)
    assert browser.each("img, script", "it.tagName") == ["SCRIPT"]


@pytest.mark.parametrize("flags", [[], ["--view", "tasks"]])
def test_losses_come_first(browser, show, trace, flags):
    show(write_scene(trace), *flags)
    assert browser.each("main > :first-child")[0].startswith("Lost ")


def test_an_empty_trace_says_why(browser, show, trace):
    kernlap("record", "-o", trace, "--", "true")
    show(trace)
    text = " ".join(kernlap("report", trace).stdout.split())
    sentences = browser.each("main p")
    assert sentences and all(sentence in text for sentence in sentences)
    assert browser.each("svg") == []


def test_light_dark_and_narrow(browser, show, trace):
    def brightness(property):
        (colour,) = browser.each("body", f"getComputedStyle(it).{property}")
        return sum(map(int, re.findall(r"\d+", colour)))

    show(write_steps(trace))
    assert brightness("backgroundColor") > 600 > 200 > brightness("color")
    show(trace, scheme="dark", width=400)
    assert brightness("color") > 600 > 200 > brightness("backgroundColor")
    assert browser.evaluate("document.documentElement.scrollWidth") <= 400


def test_a_long_run_gives_a_small_file_that_keeps_its_spikes(browser, show, trace):
    lengths = [10] * 1500
    lengths[777] = 50
    assert show(write_steps(trace, lengths)).stat().st_size < 200_000
    buckets = chart(browser, "latency")["series"][0]["buckets"]
    assert (len(buckets), sum(bucket["count"] for bucket in buckets)) == (300, 1500)
    assert [(each["first"], each["max"]) for each in buckets if each["max"] > 10_000] == [
        (775, 50_000)
    ]
    points = chart(browser, "memory")["series"][0]["points"]
    assert len(points) <= 500 and max(point["peak"] for point in points) == 50 * 1024
    show(trace, "--view", "tasks")
    assert len(browser.each("tbody tr", "0")) == 2000
    assert "first 2,000 of 3,000 rows" in browser.each(".note")[0]


def test_a_huge_step_long_names_and_many_models_are_cut_and_say_so(browser, show, trace):
    with Trace(trace) as writer:
        process = writer.process()
        queue = process.device().queue()
        with process.model("big", 100, 900_000), process.step(0, 100, 900_000):
            for start in range(1000, 121_000, 100):
                queue.task("\u00e9" * 100_000 if start == 1000 else "k", start, start + 50)
        for index, start in enumerate(range(10**6, 2 * 10**6, 10**5)):
            with process.model(f"m{index}", start, start + 9), process.step(0, start, start + 9):
                process.allocate(queue.device, 1 + index, start)
    assert show(trace).stat().st_size < 400_000
    notes = " ".join(browser.each("[data-chart] .note"))
    assert all(
        text in notes for text in ("200 later items", "3 smaller series", "2 smaller series")
    )
    assert "\u00e9" * 50 + "\u2026" + "\u00e9" * 50 in browser.each("td")
