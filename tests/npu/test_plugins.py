"""Backends from outside the tree."""

import shutil
from collections import Counter

import pytest

from support.product import (
    BUILD,
    SOURCE,
    foreign_environment,
    library,
    program,
    record,
    run,
    view,
)


@pytest.fixture(scope="module")
def outside(tmp_path_factory):
    """An install prefix, and the example built against it as a vendor would."""
    root = tmp_path_factory.mktemp("outside")
    prefix, source, build = root / "prefix", root / "source", root / "build"
    shutil.copytree(SOURCE / "examples" / "minimal_backend", source)
    run("cmake", "--install", BUILD, "--prefix", prefix)
    flags = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_C_FLAGS=-Wall -Wextra -Werror"]
    run("cmake", "-S", source, "-B", build, *flags)
    run("cmake", "--build", build)
    return prefix / "bin", build


def test_the_example_records_an_unmodified_program(outside, trace):
    programs, build = outside
    command = [programs / "kernlap", "record", "-o", trace, "--backends", "./toy_backend.so"]
    result = run(*command, "--", "./toy_program", cwd=build, env=foreign_environment())
    assert result.stdout == "10 frames\n"

    tasks = view(trace, "tasks")
    assert Counter((task["name"], task["status"]) for task in tasks) == {
        ("encode", "ok"): 10,
        ("decode", "ok"): 10,
    }
    for task in tasks:
        true_ns = {"encode": 300_000, "decode": 100_000}[task["name"]]
        assert abs(task["end_ns"] - task["start_ns"] - true_ns) <= 2 * task["error_ns"], task
    (memory,) = view(trace, "memory")
    assert (memory["model"], memory["peak_bytes"], memory["live_bytes"]) == (
        "toy_program",
        1 << 20,
        0,
    )
    assert view(trace, "losses") == []


def test_the_example_lists_its_device(outside):
    programs, build = outside
    listing = run(programs / "kernlap", "devices", "--backends", build / "toy_backend.so")
    assert "Simulated toy accelerator" in listing.stdout


def test_the_example_passes_calls_through_when_it_is_not_started(outside):
    _, build = outside
    environment = {"TOY_LAYER": build / "toy_backend.so", **foreign_environment()}
    assert run(build / "toy_program", env=environment).stdout == "10 frames\n"


def test_the_installed_demo_runs_on_the_installed_npu(outside, trace):
    programs, _ = outside
    demo = [programs / "kernlap-demo", "--device", "npu", "--steps", 1]
    run(programs / "kernlap", "record", "-o", trace, "--backends", "npu_stub", "--", *demo)
    assert sum(row["count"] for row in view(trace, "kernels") if row["name"] == "dense") == 4


@pytest.mark.parametrize(
    ("plugin", "cause"),
    [
        (library("libplugin_no_symbol.so"), "does not export klap_backend_query"),
        (library("libplugin_newer_version.so"), "is for version 2"),
        (library("libplugin_refuses.so"), "does not support version 1"),
        (SOURCE / "LICENSE", "cannot load"),
    ],
    ids=["no symbol", "newer version", "refuses", "no library"],
)
def test_a_broken_plugin_is_named_and_the_others_go_on(plugin, cause, trace):
    settings = {"backends": f"{plugin},npu_stub"}
    result = record(trace, program("npu_workload"), "every_kind", settings=settings)
    assert any(cause in line and plugin.name in line for line in result.stderr.splitlines())
    assert [task["status"] for task in view(trace, "tasks")] == ["ok"] * 6
