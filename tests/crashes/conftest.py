import sys

import pytest
from crashes.nursery import Nursery
from crashes.rehearsal import Rehearsal


@pytest.fixture(scope="session")
def rehearsal(tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("the crash tests need Linux")
    with Nursery() as nursery:
        yield Rehearsal(nursery, tmp_path_factory.mktemp("crashes"))
