"""What the collector makes of things that only some formats have."""

import io
import zipfile

from support.harness import long_csv


def test_a_later_member_corrects_an_earlier_one_and_rejects_name_their_member(home):
    bundle = io.BytesIO()
    rows = [f"2025-03-02T10:0{n}:00Z,r,m,{n}" for n in range(4)]
    with zipfile.ZipFile(bundle, "w") as archive:
        archive.writestr(zipfile.ZipInfo("a.csv"), long_csv("2025-03-02T10:00:00Z,r,m,99"))
        archive.writestr(zipfile.ZipInfo("b.csv"), long_csv(*rows, "2999-01-01T00:00:00Z,r,m,5"))
    home.drop("polls.zip", bundle.getvalue())
    home.run(status=3)

    assert home.query("select sum(value), count(*) from readings") == [(6, 4)]
    assert home.query("select loaded, replaced, rejected from files") == [(4, 1, 1)]
    note = (home.staging / "failed/polls.zip.rejects.csv").read_text()
    assert '6,"2999-01-01T00:00:00Z,r,m,5","b.csv: the time' in note


def exposition(second, value):
    stamp = (1_740_909_600 + second) * 1000
    return "".join(f'# TYPE {m} counter\n{m}{{if="a"}} {value} {stamp}\n' for m in ("rx", "tx"))


def test_a_declared_counter_gives_rates_unless_a_rule_says_otherwise(home):
    rules = '[[metric]]\nmatch = "tx"\nkind = "gauge"\n'
    home.configure(rules)
    home.load(exposition(0, 100), "a.prom")
    home.configure(rules + '[[metric]]\nmatch = "*"\ninterval = "1m"\n')
    home.load(exposition(60, 400), "b.prom")

    samples = home.query("select metric, value from samples order by metric, timestamp")
    assert samples == [("rx", 5), ("tx", 100), ("tx", 400)]
