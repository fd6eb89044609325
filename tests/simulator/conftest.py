import sys

import pytest

from simulator.world import simulator

collect_ignore_glob = [] if sys.platform == "linux" else ["test_*.py"]


@pytest.fixture
def simulated():
    with simulator() as machine:
        yield machine
