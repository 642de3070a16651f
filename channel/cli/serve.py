from pathlib import Path

import click

from channel.cli.options import home_option
from channel.errors import ConfigError, missing_extra


@click.command("serve")
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="The address to listen on. Any but loopback needs a token.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8780,
    show_default=True,
    help="0 takes any free port.",
)
@click.option(
    "--token-file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A file with the token that visitors must give.  [default: CHANNEL_TOKEN]",
)
@click.option(
    "--allow-host",
    "names",
    metavar="NAME",
    multiple=True,
    help="A further name by which the server is reached. May be repeated.",
)
@home_option
def command(
    host: str, port: int, token_file: Path | None, names: tuple[str, ...], home: Path
) -> None:
    """Serve a read-only dashboard.

    The same address has a JSON API, /healthz and Prometheus /metrics.
    """
    from channel.dashboard.access import Access, read_token

    access = Access.for_address(host, read_token(token_file), names)
    try:
        from channel.dashboard.server import serve
    except ModuleNotFoundError as error:
        raise ConfigError(missing_extra("The dashboard", "serve", error)) from None
    serve(home, host, port, access, lambda url: click.echo(f"Serving {home} at {url}", err=True))
