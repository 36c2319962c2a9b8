"""Programs that know nothing of kernlap."""

import re
import sys
from collections import Counter
from pathlib import Path

from opencl.scenarios import POCL, assert_possible_times, statuses, tasks_of
from support.product import foreign_environment, kernlap, program, record, run, view


def compare_with_bare_run(trace, *command, env=None):
    """Returns the two outputs and the tasks, whose kernels must be those that PoCL logs."""
    log = trace.with_name("pocl.log")
    env = {**POCL, **(env or {})}
    bare = run(*command, env=env)
    logging = {"POCL_TRACING": "text", "POCL_TRACING_OPT": log}
    recorded = record(trace, *command, env={**env, **logging, **foreign_environment()})
    tasks = tasks_of(trace)
    kernels = Counter(task["name"] for task in tasks if task["kind"] == "kernel")
    logged = re.findall(r"ndrange_kernel \| queued .* name=(\w+)", log.read_text())
    assert kernels
    assert kernels == Counter(logged)
    assert view(trace, "losses") == []
    assert_possible_times(tasks)
    return bare.stdout, recorded.stdout, tasks


def test_clpeak(trace):
    command = ["clpeak", "-p", "0", "-d", "0", "--kernel-latency"]
    bare, recorded, _ = compare_with_bare_run(trace, *command)
    latency = re.compile(r"(?<=latency : )[\d.]+|(?<=frequency : )\d+")
    assert "latency" in bare
    assert latency.sub("", recorded) == latency.sub("", bare)


def test_ffmpeg(trace):
    filters = "format=yuv420p,hwupload,sobel_opencl,hwdownload,format=yuv420p"
    command = (
        "ffmpeg -nostdin -v error -init_hw_device opencl=gpu:0.0 -filter_hw_device gpu "
        f"-f lavfi -i testsrc=s=64x64:r=10:d=1 -vf {filters} -f md5 -"
    )
    bare, recorded, tasks = compare_with_bare_run(trace, *command.split())
    assert bare.startswith("MD5=")
    assert recorded == bare
    assert all(task["shapes"] is None for task in tasks)
    [memory] = view(trace, "memory")
    assert memory["model"] == "ffmpeg"
    assert memory["peak_bytes"] >= 2 * 64 * 64 * 3 // 2


def test_opencv_dnn(trace):
    env = {
        "OPENCV_OPENCL_DEVICE": ":CPU:0",
        "OPENCV_DNN_OPENCL_ALLOW_ALL_DEVICES": "1",
        "OPENCV_OPENCL_CACHE_ENABLE": "0",
    }
    script = Path(__file__).with_name("opencv_network.py")
    bare, recorded, _ = compare_with_bare_run(trace, sys.executable, script, env=env)
    assert recorded == bare


def test_rusticl_is_untimed_and_the_report_says_why(trace):
    env = {**POCL, "OCL_ICD_VENDORS": "rusticl.icd", "RUSTICL_ENABLE": "llvmpipe"}
    result = record(trace, program("opencl_commands"), "writes", env=env)
    assert result.stdout.endswith("= 5\n")
    tasks = tasks_of(trace)
    assert statuses(tasks) == {"untimed": 6}
    assert all(task["start_ns"] is None and "constants" in task["note"] for task in tasks)
    assert "returns constants instead of times" in " ".join(kernlap("report", trace).stdout.split())
    assert [device["is_cpu"] for device in view(trace, "devices")] == [True]
