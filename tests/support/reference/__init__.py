"""What every table must hold, straight from the definitions: small, slow and plain.

It shares no code with the product. Instants are aware datetimes in UTC, and in the past. A whole
number is an `int`, so that it stays exact at any size.
"""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from support.reference import aggregates, history, retention
from support.reference.rules import Rules
from support.reference.samples import by_series
from support.reference.thresholds import violations
from support.reference.values import Cell, matches, near

__all__ = ["Cell", "Reference", "Rules"]


@dataclass
class Reference:
    rules: Rules
    readings: dict = field(default_factory=dict)  # (timestamp, resource, metric) to value
    files: list = field(default_factory=list)
    horizon: datetime | None = None  # a reading from before this is set aside

    @property
    def origin(self):
        return max((key[0] for key in self.readings), default=None)

    def deliver(self, name, cells):
        """Take in the next file, given its cells in order."""
        present = [cell for cell in cells if cell.value is not None]
        winners = {
            cell[:3]: cell.value
            for cell in present
            if self.horizon is None or cell.timestamp >= self.horizon
        }
        known = [self.readings[key] == winners[key] for key in winners if key in self.readings]
        self.readings.update(winners)
        self.files.append(
            {
                "name": name,
                "rows": len(cells),
                "loaded": len(winners) - len(known),
                "repeated": known.count(True),
                "replaced": known.count(False),
                "empty": len(cells) - len(present),
                "rejected": len(present) - len(winners),
            }
        )

    def purge(self):
        """Move the horizon, as the end of a run does."""
        self.horizon = retention.horizon(self.rules, self.origin)

    def tables(self):
        """Each table's rows, as dictionaries."""
        rules, origin = self.rules, self.origin
        cells = [Cell(*key, value) for key, value in self.readings.items()]
        series = by_series(rules, cells)
        samples = [sample for run in series for sample in run]
        followed = [run for run in series if rules.has_history(run[0].metric)]
        tables = {
            "readings": [reading_row(cell) for cell in cells],
            "samples": [sample_row(sample) for sample in samples],
            **aggregates.tables(rules, samples),
            "violations": [
                row
                for threshold in rules.conf.get("threshold", [])
                for run in series
                if matches(run[0].metric, threshold["metric"])
                for row in violations(rules, threshold, run)
            ],
            **history.tables(followed, origin),
            "last_hour": [
                sample_row(sample)
                for run in followed
                for sample in run
                if sample.timestamp > origin - timedelta(hours=1)
            ],
            "files": self.files,
        }
        return {name: retention.kept(rules, name, rows, origin) for name, rows in tables.items()}


def reading_row(cell):
    exact = int(cell.value) if 2**53 <= cell.value < 2**64 else None
    return cell._asdict() | {"value": float(cell.value), "exact": exact}


def sample_row(sample):
    return {
        "timestamp": sample.timestamp,
        "resource": sample.resource,
        "metric": sample.metric,
        "value": near(sample.value) if sample.computed else sample.value,
    }
