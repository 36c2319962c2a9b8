"""A private LTTng session daemon, for the comparison of spans."""

import contextlib
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from running import Bench, Command, Run, run, size_of


@dataclass
class Traced:
    run: Run
    daemon_cpu_s: float
    bytes_on_disk: int


def tree_cpu_s(pid: int) -> float:
    """The time that a process's threads and its children's have run."""
    total = 0.0
    for task in Path(f"/proc/{pid}/task").iterdir():
        total += int((task / "schedstat").read_text().split()[0]) / 1e9
        total += sum(tree_cpu_s(int(child)) for child in (task / "children").read_text().split())
    return total


@dataclass
class Lttng:
    home: Path
    daemon_pid: int

    def control(self, *arguments: object) -> str:
        return run(["lttng", "--no-sessiond", *arguments], {"LTTNG_HOME": self.home}).stdout

    def trace(self, command: Command) -> Traced | None:
        """None if events were discarded."""
        output = self.home / "trace"
        shutil.rmtree(output, ignore_errors=True)
        self.control("create", "spans", "--output", output)
        self.control("enable-channel", "-u", "--subbuf-size=4M", "--num-subbuf=8", "channel")
        self.control("enable-event", "-u", "-c", "channel", "span_loop:*")
        self.control("start")
        before_s = tree_cpu_s(self.daemon_pid)
        result = run(command, {"LTTNG_HOME": self.home})
        self.control("stop")
        daemon_cpu_s = tree_cpu_s(self.daemon_pid) - before_s
        is_whole = "Discarded events: 0\n" in self.control("list", "spans")
        self.control("destroy")
        return Traced(result, daemon_cpu_s, size_of(output)) if is_whole else None


@contextlib.contextmanager
def session_daemon(bench: Bench) -> Iterator[Lttng | None]:
    """None if LTTng is not installed, or its daemon cannot start, as when root has one running."""
    if not (shutil.which("lttng-sessiond") and bench.program("span_loop_lttng").exists()):
        yield None
        return
    home = bench.scratch / "lttng"
    home.mkdir()
    command = ["env", f"LTTNG_HOME={home}", "lttng-sessiond", "--no-kernel", "--sig-parent"]
    is_ready = False

    def on_ready(_signal: int, _frame: object) -> None:
        nonlocal is_ready
        is_ready = True

    signal.signal(signal.SIGUSR1, on_ready)
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as daemon:
        while not is_ready and daemon.poll() is None:
            time.sleep(0.02)
        try:
            yield Lttng(home, daemon.pid) if is_ready else None
        finally:
            daemon.terminate()
