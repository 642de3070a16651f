"""A commit that fails half way still delivers the notes on what it set aside."""

import errno
import os


def test_rejects_outlive_a_failed_rename(home, monkeypatch):
    rename, failures = os.rename, []

    def failing(source, target):
        if str(target).endswith(".rejects.csv") and not failures:
            failures.append(target)
            raise OSError(errno.EIO, "Input/output error")
        rename(source, target)

    monkeypatch.setattr(os, "rename", failing)
    home.drop(
        "a.csv",
        "timestamp,resource,metric,value\n"
        "2026-03-02T10:00:00Z,r,m,1\n2026-03-02T10:05:00Z,r,m,oops\n",
    )
    home.run(status=(0, 3))

    assert failures
    assert home.value("select rejected from files") == 1
    assert "oops" in (home.staging / "failed/a.csv.rejects.csv").read_text()
