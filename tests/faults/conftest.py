import resource

import pytest

from faults.runs import Run

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


@pytest.fixture
def job(tmp_path):
    return Run(tmp_path)
