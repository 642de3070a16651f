"""The built-in reports, and exports."""

from collections.abc import Callable, Mapping

import pyarrow as pa

from channel.reports import billing, summaries
from channel.reports.delimited import write_csv

__all__ = ["REPORTS", "write_csv"]

# Each is called as `(channel, *, start, end, **options)`.
REPORTS: Mapping[str, Callable[..., pa.Table]] = {
    "top": summaries.top,
    "busy-hour": summaries.busy_hour,
    "violations": summaries.violations,
    "completeness": summaries.completeness,
    "billing": billing.billing,
}
