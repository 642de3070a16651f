"""The Python API. Every answer is an Arrow table.

>>> from channel.api import Channel
>>> Channel("my-channel").series("in_octets", resource="ams-rtr1/Gi0/1")  # doctest: +SKIP
"""

from channel.reporting.reader import Channel

__all__ = ["Channel"]
