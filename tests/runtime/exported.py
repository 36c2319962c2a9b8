"""Reads the msprof and ge exports as their own tools would."""

import csv
import re

from support.product import kernlap

GE_DUMP = re.compile(
    r"ExecutorProfiler version: 2\.0-SingleThread, dump start, records num: (\d+)\n"
    r"(.*?)Profiling dump end\n",
    re.S,
)
GE_LINE = re.compile(r"(\d+) (\d+) \[([^\s\[\]]+)\] \[([^\s\[\]]+)\] (Start|End)")

csv.field_size_limit(1 << 20)


def pick(rows, *columns):
    return [tuple(row[column] for column in columns) for row in rows]


def msprof(trace):
    directory = trace.with_name("msprof")
    kernlap("export", trace, "--format", "msprof", "-o", directory)
    tables = {}
    for path in directory.iterdir():
        with path.open(newline="", encoding="utf-8") as file:
            header, *rows = csv.reader(file)
        tables[path.name.removesuffix("_0.csv")] = [
            dict(zip(header, row, strict=True)) for row in rows
        ]
    return tables


def nanoseconds(microseconds):
    return int(microseconds.replace(".", ""))


def ge(*traces):
    """For each dump, its (node, event, start, end), paired by node and event."""
    path = traces[0].with_name("ge.txt")
    kernlap("export", *traces, "--format", "ge", "-o", path)
    text = path.read_text("ascii")
    assert GE_DUMP.sub("", text) == ""
    return [pair(int(count), body.splitlines()) for count, body in GE_DUMP.findall(text)]


def pair(count, lines):
    records = [GE_LINE.fullmatch(line).groups() for line in lines]
    times = [int(record[0]) for record in records]
    assert len(records) == count
    assert times == sorted(times)
    starts, pairs = {}, []
    for time, (_, _, node, event, edge) in zip(times, records, strict=True):
        if edge == "Start":
            starts.setdefault((node, event), []).append(time)
        else:
            pairs.append((node, event, starts[node, event].pop(), time))
    return pairs
