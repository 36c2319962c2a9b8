"""Synthetic programs with exact times."""

import json

from support.product import kernlap
from support.trace_writer import Trace


class Program:
    """Writes one thread's work on one in-order queue, and keeps both clocks."""

    def __init__(self, process, now=1000):
        self.process, self.queue = process, process.device().queue()
        self.now = self.free_at = now

    def work(self, duration):
        self.now += duration

    def launch(self, name, duration, call=10, latency=5, **options):
        start = max(self.now + call + latency, self.free_at)
        self.free_at = start + duration
        self.queue.task(name, start, self.free_at, launch=(self.now, self.now + call), **options)
        self.now += call

    def upload(self, duration, size=1024, **options):
        self.launch(
            "write", duration, kind="copy", direction="host_to_device", bytes=size, **options
        )

    def download(self, duration, size=1024):
        self.launch("read", duration, kind="copy", direction="device_to_host", bytes=size)

    def finish(self, latency=5):
        end = max(self.now, self.free_at) + latency
        self.process.wait("finish", self.now, end, self.queue)
        self.now = end

    def call(self, name, duration):
        self.process.api(name, self.now, self.now + duration)
        self.now += duration

    def repeat(self, body, count, annotated=True):
        for number in range(count):
            if not annotated:
                body(self, number)
                continue
            with self.process.step(number, self.now, self.now) as span:
                body(self, number)
                span.end = self.now


def write_steps(trace, body, count=10, annotated=True):
    with Trace(trace) as written:
        Program(written.process()).repeat(body, count, annotated)


def answers(trace, *flags):
    """What the summary says, by topic."""
    said = {}
    for row in json.loads(kernlap("report", trace, "--format", "json", *flags).stdout)["answers"]:
        said[row["topic"]] = f"{said.get(row['topic'], '')} {row['text']}".strip()
    return said


def pick(rows, names):
    return [tuple(row[name] for name in names.split()) for row in rows]
