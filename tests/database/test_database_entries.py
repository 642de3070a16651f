"""`[[database]]` entries that are wrong are refused, without repeating a secret."""

import pytest


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('url = "postgresql://u:hunter@127.0.0.1/d"', "seems to hold a password"),
        ('url = "postgresql://u:hunter?x/@127.0.0.1/d"', "seems to hold a password"),
        ('url = "postgresql://127.0.0.1/d?pass%77ord=hunter"', "seems to hold a password"),
        ('url = "host=127.0.0.1 password=hunter"', "expected a URL"),
        ('url_env = "postgresql://u:hunter@127.0.0.1/d"', "and not its value"),
        ("", "the address is missing"),
        ('url = "postgresql://127.0.0.1/d"\nurl_env = "URL"', "both set"),
        ('url_env = "URL"\nschema = "My Schema"', "small letters"),
        ('url_env = "URL"\ntables = ["readings"]', "cannot be loaded"),
    ],
)
def test_a_wrong_entry(home, keys, message):
    home.configure(f'[[database]]\nname = "pg"\n{keys}\n')
    said = home.run("pbl", status=2).stderr
    assert message in said
    assert "hunter" not in said
