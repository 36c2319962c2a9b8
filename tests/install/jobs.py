"""What a user does with kernlap, wherever it is installed."""

import json
import os
import re
import shutil

import pytest

from support.product import SANITIZED, SOURCE, run

CONSUMER = SOURCE / "tests/install/consumer"
POCL_ONLY = {"OCL_ICD_VENDORS": "pocl.icd"}
BACKEND_OF_DEVICE = {"opencl": "opencl", "vulkan": "vulkan", "npu": "npu_stub"}

needs_plain_build = pytest.mark.skipif(SANITIZED, reason="a sanitized build is not for installing")
needs_checkout = pytest.mark.skipif(not (SOURCE / ".git").exists(), reason="needs a git checkout")


def publish(repository):
    """Makes a repository of the working tree, so that uncommitted changes are tested too."""
    listing = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=SOURCE)
    for name in listing.stdout.split("\0"):
        if (SOURCE / name).is_file():
            (repository / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(SOURCE / name, repository / name)
    git = ("git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost")
    for command in (("init", "-b", "main"), ("add", "."), ("commit", "-m", "Snapshot")):
        run(*git, *command, env={"GIT_CONFIG_GLOBAL": os.devnull})
    return repository.as_uri()


def tasks(prefix, trace):
    report = run(prefix / "bin/kernlap", "report", trace, "--view", "tasks", "--format", "json")
    return json.loads(report.stdout)


def check_demo(prefix, device, folder):
    """Profiles the demo of `prefix`, which must use no copy of our libraries but its own."""
    command = (prefix / "bin/kernlap", "record", "--backends", BACKEND_OF_DEVICE[device], "--")
    demo = (prefix / "bin/kernlap-demo", "--device", device, "--steps", 1)
    log = run(*command, *demo, cwd=folder, env={**POCL_ONLY, "LD_DEBUG": "files"}).stderr
    loaded = re.findall(r"calling init: (.*/(?:libkernlap|libsimnpu|kernlap/)[^/]*)\n", log)
    assert loaded
    assert [path for path in loaded if not path.startswith(f"{prefix}/")] == []
    kernels = [task for task in tasks(prefix, folder / "kernlap-trace") if task["kind"] == "kernel"]
    assert {(task["model"], task["status"]) for task in kernels} == {("cnn", "ok"), ("mlp", "ok")}


def check_consumer_trace(prefix, trace):
    rows = [(row["model"], row["node"], row["kind"], row["status"]) for row in tasks(prefix, trace)]
    assert rows == [("consumer", "clear", "fill", "ok")]
