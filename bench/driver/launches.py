"""The cost of an OpenCL launch and of a Vulkan dispatch."""

import re
import shutil
from pathlib import Path

from running import Bench, run, size_of

WARM_UP_LAUNCHES = 1000


def intercept_layer(bench: Bench, library: Path, count: int, bare_ns: float) -> None:
    output = bench.scratch / "intercept"
    shutil.rmtree(output, ignore_errors=True)
    env = {
        "LD_PRELOAD": library.resolve(),
        "CLI_DumpDir": output,
        "CLI_ChromeCallLogging": 1,
        "CLI_ChromePerformanceTiming": 1,
    }
    peer = run([bench.program("opencl_launch"), "bare", count], env)
    bench.add(
        "OpenCL launch, calling thread's CPU: Intercept Layer", "x", peer.numbers()[0] / bare_ns
    )
    bytes_each = size_of(output) / (count + WARM_UP_LAUNCHES)
    bench.add("OpenCL launch, on disk: Intercept Layer", "bytes", bytes_each)


def measure_opencl(bench: Bench, intercept_library: Path | None) -> None:
    program, count = bench.program("opencl_launch"), bench.size(100_000, 100)
    name = "OpenCL launch, calling thread's CPU"
    for _ in range(bench.rounds):
        [bare_ns] = run([program, "bare", count]).numbers()
        ours = bench.record([program, "bare", count])
        bytes_each = size_of(bench.trace) / (count + WARM_UP_LAUNCHES)
        [by_hand_ns] = run([program, "by-hand", count]).numbers()
        bench.add(f"{name}: bare", "ns", bare_ns)
        bench.add(f"{name}: timed by hand", "x", by_hand_ns / bare_ns)
        bench.add(f"{name}: kernlap", "x", ours.numbers()[0] / bare_ns if ours else None, 1.35)
        bench.add(
            f"{name}: kernlap / by hand", "x", ours.numbers()[0] / by_hand_ns if ours else None
        )
        bench.add("OpenCL launch, on disk: kernlap", "bytes", bytes_each if ours else None, 20)
        if intercept_library:
            intercept_layer(bench, intercept_library, count, bare_ns)


def measure_vulkan(bench: Bench) -> None:
    """The program interleaves its own cases, and fails on any loss."""
    pattern = r"vulkan, (.* a submit, .*), kernlap over by hand: ([\d.]+) x"
    for _ in range(bench.rounds):
        # lavapipe's rasteriser threads make each timestamp ten times dearer, which would hide us.
        output = run([bench.program("vulkan_overhead"), 1], {"LP_NUM_THREADS": 0}).stdout
        for case, ratio in re.findall(pattern, output):
            bench.add(f"Vulkan, {case}: kernlap / by hand", "x", float(ratio), 1.2)
