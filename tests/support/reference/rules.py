"""What a configuration and an inventory say about a metric or a resource."""

from dataclasses import dataclass
from zoneinfo import ZoneInfo

from support.reference.values import matches


@dataclass(frozen=True)
class Rules:
    """`conf` is channel.toml as a dictionary. `inventory` gives each resource's rows in time
    order: dictionaries of properties, with `valid_from` an instant or None."""

    conf: dict
    inventory: dict

    @property
    def zone(self):
        return ZoneInfo(self.conf.get("channel", {}).get("timezone", "UTC"))

    def metric(self, name):
        return next((r for r in self.conf.get("metric", []) if matches(name, r["match"])), {})

    def has_history(self, metric):
        return matches(metric, *self.conf.get("history", {}).get("metrics", ["*"]))

    def properties(self, resource, instant):
        pairs = [part.split("=", 1) for part in resource.split(",")]
        named = dict(pairs) if all(len(pair) == 2 for pair in pairs) else {}
        listed = {}
        for row in self.inventory.get(resource, []):
            if row["valid_from"] is None or row["valid_from"] <= instant:
                listed = row
        return named | {k: value for k, value in listed.items() if value and k != "valid_from"}

    def groups(self, sample):
        """The groups that a sample's resource was in when it was taken."""
        properties = self.properties(sample.resource, sample.timestamp)
        for rule in self.conf.get("group", []):
            if "by" in rule:
                if rule["by"] in properties:
                    yield f"{rule['by']}={properties[rule['by']]}"
            elif matches(sample.resource, rule.get("match", "*")) and (
                rule.get("where", {}).items() <= properties.items()
            ):
                yield rule["name"]
