"""pip installs the Python package, and a program outside the checkout is annotated with it."""

import shutil
import sys

import pytest

from install import jobs
from support.product import SOURCE, foreign_environment, kernlap, record, run, view

OFFLINE = "--no-build-isolation", "--no-index", "--no-cache-dir"


def pip(command, *arguments):
    run(sys.executable, "-m", "pip", command, *OFFLINE, *arguments)


def wheel(folder):
    pip("wheel", "-w", folder, shutil.copytree(SOURCE / "python", folder / "python"))
    version = kernlap("--version").stdout.split()[1]
    return folder / f"kernlap-{version}-py3-none-any.whl"


def git_url(folder):
    return f"git+{jobs.publish(folder / 'repository')}#subdirectory=python"


@pytest.mark.parametrize("source", [wheel, pytest.param(git_url, marks=jobs.needs_checkout)])
def test_the_installed_package_is_typed_and_annotates(source, tmp_path, trace):
    packages = tmp_path / "packages"
    pip("install", "--target", packages, source(tmp_path))
    assert (packages / "kernlap/py.typed").exists()
    program = "import kernlap\nwith kernlap.model('detector'): print(kernlap.__file__)"
    env = {"PYTHONPATH": packages, **foreign_environment()}
    result = record(trace, sys.executable, "-c", program, env=env, cwd="/")
    assert result.stdout.startswith(f"{packages}/")
    assert [(row["kind"], row["name"]) for row in view(trace, "spans")] == [("model", "detector")]
