"""Runs fault_workload, and checks a trace against the calls that had returned."""

import collections
import contextlib
import os
import signal
import struct
import subprocess

from support.product import KERNLAP, program, run, view

WORKLOAD = program("fault_workload")
THREAD_COUNT = 3
# The calls of one round of the `count` scenario.
BEGIN, LAUNCH, COMPLETION, EVENT, END = CALLS = range(5)


def losses(trace):
    totals = collections.Counter()
    for row in view(trace, "losses"):
        totals[row["what"]] += row["count"]
    return dict(totals)


def span_names(trace):
    return [row["name"] for row in view(trace, "spans")]


class Run:
    """One recording, with a buffer directory of its own."""

    def __init__(self, folder):
        self.folder = folder
        self.trace, self.buffers = folder / "trace", folder / "buffers"
        self.progress = folder / "progress"
        self.buffers.mkdir(parents=True)
        self.progress.write_bytes(bytes(16 * THREAD_COUNT))

    def variables(self, fault=None, **settings):
        settings = {"backends": "none", "buffer_size": "8MiB", "drain_interval": "1ms", **settings}
        settings = {"output": self.trace, "buffer_dir": self.buffers, **settings}
        variables = {f"KERNLAP_{key.upper()}": str(value) for key, value in settings.items()}
        return variables | ({"FAULT": fault} if fault else {})

    def alone(self, *arguments, status=0, before=(), input="", **settings):
        """Without `kernlap record`, so nothing recovers the buffer."""
        variables = self.variables(**settings)
        return run(*before, WORKLOAD, *arguments, env=variables, status=status, input=input)

    def recorded(self, *arguments, flags=(), before=(), **options):
        return self.alone(*arguments, before=(*before, KERNLAP, "record", *flags, "--"), **options)

    @contextlib.contextmanager
    def started(self, *command, **settings):
        """In a process group of its own, as a shell starts a job."""
        with subprocess.Popen(
            [str(word) for word in command],
            env=os.environ | self.variables(**settings),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            try:
                yield process
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)

    def counting(self, rounds, *ending):
        return ("count", self.progress, rounds, *ending)

    def segments(self):
        return sorted(self.trace.glob("*.klap"))

    def leftovers(self):
        return [*self.buffers.iterdir(), *self.trace.glob("*.buffer")]

    def bounds(self, call):
        """By tid: how often that call returned, and how often it can have been made."""
        return {
            tid: tuple((made + len(CALLS) - 1 - call) // len(CALLS) for made in (done, done + 1))
            for tid, done in struct.iter_unpack("qq", self.progress.read_bytes())
        }

    def check_kind(self, call, rounds_seen, lost):
        """`rounds_seen` are pairs of tid and round."""
        bounds = self.bounds(call)
        assert len(set(rounds_seen)) == len(rounds_seen), "a record is there twice"
        assert all(number < bounds[tid][1] for tid, number in rounds_seen)
        returned = {(tid, number) for tid, (least, _) in bounds.items() for number in range(least)}
        missing = len(returned - set(rounds_seen))
        # A call that was cut short may have counted its loss already.
        assert missing <= lost <= missing + (THREAD_COUNT if lost else 0)

    def check_accounts(self, trace=None):
        """Every call that returned is in the report or counted as lost. Returns the losses."""
        trace = trace or self.trace
        lost = losses(trace)
        assert lost.keys() <= {"spans", "span ends", "launches", "task completions", "events"}
        spans = [(row["tid"], row["step"], row["end_ns"]) for row in view(trace, "spans")]
        tasks = [(row["launch_tid"], row["step"], row["status"]) for row in view(trace, "tasks")]
        events = [
            (row["tid"], row["data"])
            for row in view(trace, "events")
            if row["type"] == "CPU_TASK_USER"
        ]
        self.check_kind(BEGIN, [span[:2] for span in spans], lost.get("spans", 0))
        self.check_kind(LAUNCH, [task[:2] for task in tasks], lost.get("launches", 0))
        self.check_kind(EVENT, events, lost.get("events", 0))
        ended = [span[:2] for span in spans if span[2] is not None]
        assert len(spans) - len(ended) <= lost.get("span ends", 0) + THREAD_COUNT
        finished = [task[:2] for task in tasks if task[2] == "untimed"]
        assert len(tasks) - len(finished) <= lost.get("task completions", 0) + THREAD_COUNT
        if not lost:
            self.check_kind(END, ended, 0)
            self.check_kind(COMPLETION, finished, 0)
        return lost
