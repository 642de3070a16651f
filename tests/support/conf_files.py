"""Write a reference's rules as the text of channel.toml and inventory.csv."""

import csv
import io
import json


def configure(home, rules):
    home.configure(as_toml(rules.conf), as_inventory(rules.inventory, rules.zone))


def as_toml(conf):
    lines = []
    for section, content in conf.items():
        for table in content if isinstance(content, list) else [content]:
            lines.append(f"[[{section}]]" if isinstance(content, list) else f"[{section}]")
            lines += [f"{key} = {toml_value(value)}" for key, value in table.items()]
    return "\n".join(lines) + "\n"


def toml_value(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{k} = {toml_value(v)}" for k, v in value.items()) + " }"
    return json.dumps(value)


def as_inventory(inventory, zone):
    out = io.StringIO()
    columns = ["resource", "site", "role", "speed", "valid_from"]
    writer = csv.DictWriter(out, columns, lineterminator="\n")
    writer.writeheader()
    for name, rows in inventory.items():
        for row in rows:
            since = row["valid_from"] and row["valid_from"].astimezone(zone).isoformat()
            writer.writerow(row | {"resource": name, "valid_from": since})
    return out.getvalue()
