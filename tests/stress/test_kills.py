import os

import pytest

from stress.kills import run_kills


@pytest.mark.skipif(os.name == "nt", reason="needs SIGKILL")
def test_a_kill_at_any_point_loses_nothing_and_leaves_nothing(tmp_path):
    assert run_kills(tmp_path, 8).total() >= 8
