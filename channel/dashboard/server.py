"""The listening socket and the threads behind it."""

import logging
import socket
from collections.abc import Callable
from pathlib import Path

from waitress.server import create_server

from channel.api import Channel
from channel.dashboard.access import Access
from channel.dashboard.app import create_app
from channel.errors import ChannelError


def serve(
    home: Path, host: str, port: int, access: Access, announce: Callable[[str], None]
) -> None:
    """Runs until it is interrupted."""
    app = create_app(Channel(home), access)
    family, shown = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise ChannelError(
            f"Cannot listen on {shown}:{port}: {error.strerror}. Choose another --host or --port."
        ) from None
    # One page asks for more files at once than there are threads, which is no cause for a warning.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server = create_server(
        app,
        sockets=[listener],
        threads=4,
        ident="channel",
        max_request_body_size=4096,
        max_request_header_size=65536,
        asyncore_use_poll=True,  # queries hold more files open than select() can number
    )
    announce(f"http://{shown}:{listener.getsockname()[1]}/")
    server.run()
