"""Imports point one way, even those inside functions."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[2] / "intrinsic_gs_ns"
LAYERS = [
    *("errors", "options", "threads", "journal", "limits", "scene", "files", "formats", "graph", "rendering"),
    *("readers", "methods", "result", "editing", "export", "evaluation", "models", "api"),
    *("viewer", "nerfstudio_plugin", "command", "__main__"),
]
FILES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}


def imports(module):
    """The package's own modules that this one names."""
    package = module if FILES[module].name == "__init__.py" else module.rpartition(".")[0]
    found = set()
    for node in ast.walk(ast.parse(FILES[module].read_bytes())):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            found |= {name if (name := f"{base}.{alias.name}") in FILES else base for alias in node.names}
    return found & FILES.keys()


def layer(module):
    """The package's own `__init__` stands above everything."""
    return LAYERS.index(module.split(".")[1]) if "." in module else len(LAYERS)


def test_no_module_imports_a_later_layer():
    assert "intrinsic_gs_ns.readers" in imports("intrinsic_gs_ns.api")
    assert [
        (module, used) for module in FILES for used in imports(module) if layer(used) > layer(module)
    ] == []


def test_there_are_no_cycles():
    order = TopologicalSorter({module: imports(module) for module in FILES}).static_order()
    assert set(order) == FILES.keys()
