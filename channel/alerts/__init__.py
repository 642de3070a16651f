"""Telling receivers about violations. docs/alerts.md gives the rules.

The ldr `record`s how violations changed. The alerter turns those changes into events for each
receiver (`ledger`), queues them (`outbox`) and sends them (`courier`).
"""

from channel.alerts.changes import record

__all__ = ["record"]
