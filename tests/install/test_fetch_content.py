"""A project takes kernlap from a git URL, and none of our build's choices with it."""

import json
import os
import re
import shutil

import pytest

from install import jobs
from support.product import run

pytestmark = jobs.needs_checkout


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fetch")
    source = shutil.copytree(jobs.CONSUMER, folder / "source")
    url = jobs.publish(folder / "repository")
    options = (
        f"-DKERNLAP_URL={url}",
        "-GUnix Makefiles",
        "-DCMAKE_BUILD_TYPE=",
        "-DCMAKE_C_FLAGS=",
    )
    run("cmake", "-S", source, "-B", folder / "the build", *options)
    run("cmake", "--build", folder / "the build", "--parallel", os.cpu_count(), timeout=800)
    return folder / "the build"


def test_its_program_is_profiled(build):
    run("ctest", "--output-on-failure", cwd=build, env=jobs.POCL_ONLY)
    jobs.check_consumer_trace(build / "_deps/kernlap-build", build / "trace")


def test_it_gets_our_headers_and_no_flag(build):
    flags = (build / "CMakeFiles/product.dir/flags.make").read_text()
    assert dict(re.findall(r"^(C_\w+) = (.*)", flags, re.MULTILINE)) == {
        "C_DEFINES": "",
        "C_INCLUDES": f'-I"{build}/_deps/kernlap-src/include"',
        "C_FLAGS": "",
    }
    link = (build / "CMakeFiles/product.dir/link.txt").read_text()
    assert re.findall(r"\blib(\w+)\.(?:so|a)\b", link) == ["kernlap", "OpenCL"]
    assert re.findall(r"-Wl,(?!-rpath)\S*", link) == []


def test_it_keeps_its_build_type(build):
    assert "\nCMAKE_BUILD_TYPE:STRING=\n" in (build / "CMakeCache.txt").read_text()


def test_it_gets_no_tests_examples_or_packaging(build):
    tests = json.loads(run("ctest", "--show-only=json-v1", cwd=build).stdout)["tests"]
    assert [test["name"] for test in tests] == ["record"]
    for name in ("tests", "bench", "examples"):
        assert not (build / "_deps/kernlap-build" / name).exists()
    for name in ("CPackConfig.cmake", "compile_commands.json", "bin", "lib"):
        assert not (build / name).exists()
