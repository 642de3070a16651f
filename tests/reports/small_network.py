"""Three days in Amsterdam, polled each half hour, with values that are easy to work out."""

from support.harness import long_csv

CONF = """
[channel]
timezone = "Europe/Amsterdam"
subchannels = 2
[[metric]]
match = "load"
interval = "30m"
[[group]]
by = "site"
[[threshold]]
name = "hot"
metric = "load"
above = 21.5
[[export]]
name = "ams"
groups = "site=ams"
metrics = "lo*"
grain = "day"
from = 2026-03-03
upload = "sent"
"""
ODD = "=1+1"
INVENTORY = f"resource,site,valid_from\na,ams,\nb,ams,\nb,fra,2026-03-03T00:00+01:00\n{ODD},fra,\n"


def load(home):
    """`a` reads the hour of the day and `b` reads 5. The odd name reads -1, on the first day."""
    rows = ["2026-03-02T00:00,a,other,7"]
    for day in (2, 3, 4):
        for half in range(48):
            values = {"a": half // 2, "b": 5} | ({ODD: -1} if day == 2 else {})
            time = f"2026-03-0{day}T{half // 2:02d}:{half % 2 * 30:02d}"
            rows += [f"{time},{name},load,{value}" for name, value in values.items()]
    home.configure(CONF, INVENTORY)
    home.load(long_csv(*rows))
    return home
