"""Imports point down the layers, never up, and no stage imports another."""

import ast
from pathlib import Path

PACKAGE = Path(__file__).parent.parent / "channel"

# A package may import its own modules, and anything in a later row.
LAYERS = [
    ["__main__"],
    ["cli"],
    ["dashboard", "demo", "transform"],
    ["manager"],
    ["cluster"],
    ["stages"],
    ["schedules"],
    ["reports", "charts", "database"],
    ["api"],
    ["reporting"],
    ["alerts", "kafka", "sites"],
    ["transport"],
    ["intake"],
    ["engine", "faults", "formats"],
    ["store"],
    ["metrics"],
    ["plan"],
    ["spool"],
    ["parallel"],
    ["__init__", "arrays", "durable", "errors", "memory", "spelling", "tuning", "units"],
]
DEPTH = {name: depth for depth, row in enumerate(LAYERS) for name in row}
MODULES = sorted(path.relative_to(PACKAGE).with_suffix("") for path in PACKAGE.rglob("*.py"))


def imports(module):
    """Each of our names that a module imports, anywhere in it, as its parts after `channel`."""
    for node in ast.walk(ast.parse((PACKAGE / f"{module}.py").read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = [f"{prefix}{alias.name}".split(".") for alias in node.names]
            yield from (name[1:] for name in names if name[0] == "channel" and name[1:])


def test_imports_point_down():
    upward = [
        f"{module} imports {'.'.join(name)}"
        for module in MODULES
        for name in imports(module)
        if name[0] != module.parts[0] and DEPTH[name[0]] <= DEPTH[module.parts[0]]
    ]
    assert upward == []


def test_no_stage_imports_another():
    sources = {path.stem: path.read_text() for path in (PACKAGE / "stages").glob("*.py")}
    stages = {name for name, text in sources.items() if "Stage):" in text} - {"base", "inner"}
    assert {"collector", "cme", "ldr", "dldr"} <= stages
    for stage in stages:
        others = {name[1] for name in imports(Path("stages", stage)) if name[0] == "stages"}
        assert not others & stages, stage
