"""`make soak`, cut short."""

import re
import subprocess
import sys

import pytest
from crashes import small_disk
from crashes.nursery import TESTS

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the crash tests need Linux")


def test_kills_damage_and_a_full_disk_lose_nothing():
    command = [sys.executable, "-m", "crashes.soak", "--kills", "36", "--seconds", "120"]
    result = subprocess.run(command, cwd=TESTS, capture_output=True, text=True)

    assert result.returncode == 0, result.stdout + result.stderr
    assert re.search(r"[1-9]\d* damaged files noticed", result.stdout)
    if not small_disk.can_mount():
        pytest.skip("the soak passed, but without a full disk: no tmpfs can be mounted")
    assert "1 full disks noticed" in result.stdout
