"""A database's loader among the components."""

import socket

from running import report
from support.harness import long_csv, polls

from channel.manager import components
from channel.spool.home import Home


def test_a_database_that_is_down_is_a_trouble_and_holds_up_nothing(home):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"postgresql://channel@127.0.0.1:{closed.getsockname()[1]}/metrics"
        home.configure(f'[[database]]\nname = "pg"\nurl = "{url}"\n')
        home.load(long_csv(*polls(4)))

    assert home.value("select sum from resource_daily") == 6
    assert components.chosen(Home(home.path), ["dldr"]) == ["dldr", "dldr.pg"]
    [trouble] = report(home, status=0)["troubles"]
    assert trouble.startswith("The database pg: ")
