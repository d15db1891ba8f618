"""What a version is made of: a digest for each thing that a model's runs depend on.

A part's key is `kind:name`. Two kinds only mark a part that the model itself changes:

- `waived:KEY` is no input. For a `named` key, whose digest has one for each folder, it ends with the folder.
- `rolling:KEY` is an input that is kept as the model last left it, so that only others' edits count.
"""

import ast
import hashlib
import json
import os
import site
import sysconfig
from collections.abc import Mapping
from pathlib import Path

Parts = dict[str, str]

PYTHON_KEY = "package:python"
MISSING = "missing"
MARK = "yes"  # the digest of a mark
BESIDE = "<model>/"  # begins a path from the model's folder
ALSO = "\t"  # between the other places that a path could stand for
_LIBRARIES = tuple(
    f"{folder}{os.sep}"
    for each in (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
    for folder in (each, os.path.realpath(each))
)
_NOUNS = {
    "source": "the code in {}",
    "file": "the data file {}",
    "named": "the data file {}",
    "exists": "whether {} exists",
    "listing": "the list of files {}",
    "package": "the package {}",
    "variable": "the environment variable {}",
    "code": "the code of {}",
    "class": "the class {} or one of its values",
    "global": "the global {}",
    "object": "the object that was passed",
}


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def is_installed(path: str) -> bool:
    return path.startswith(_LIBRARIES)


def above_packages(folder: Path) -> Path:
    """The folder from which a module in this one is imported."""
    return next(each for each in [folder, *folder.parents] if not os.access(each / "__init__.py", os.F_OK))


def parse(source: bytes) -> ast.Module:
    """The code that an import would run: no comments, layout, docstrings or `__main__` block."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'":
            node.body = []
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            del node.body[0]
    tree.body = [node for node in tree.body if not isinstance(node, ast.If) or node.body or node.orelse]
    return tree


def tree_digest(tree: ast.Module) -> str:
    """Node by node, as `ast.dump` would run out of stack on a long chain of `elif`."""

    def shallow(value: object) -> object:
        if isinstance(value, list):
            return list(map(shallow, value))
        return [type(value).__name__] if isinstance(value, ast.AST) else value

    nodes = [
        [type(node).__name__, *(shallow(value) for _, value in ast.iter_fields(node))]
        for node in ast.walk(tree)
    ]
    return digest(ascii(nodes).encode())


def short(key: str) -> str:
    """Without the places that follow where the project is."""
    return key.partition(ALSO)[0]


def binding(parts: Mapping[str, str]) -> Parts:
    """Those that a run's result may depend on."""
    kept = {}
    for key, value in parts.items():
        if key.startswith("named:"):
            folders = json.loads(value).items()
            kept[key] = repr([each for each in folders if f"waived:{key}{ALSO}{each[0]}" not in parts])
        elif value != MARK and f"waived:{key}" not in parts:
            kept[key] = value
    return kept


def describe(key: str) -> str:
    kind, _, name = short(key).partition(":")
    return _NOUNS[kind].format(name.removeprefix(BESIDE))


def describe_changes(old: Parts, new: Parts) -> list[str]:
    """What differs. A part that came or went is mentioned only when it was not an edit that brought it."""
    if old.get(PYTHON_KEY) != new.get(PYTHON_KEY):  # digests of code are then not comparable
        old, new = ({PYTHON_KEY: parts.get(PYTHON_KEY, MISSING)} for parts in (old, new))
    edited = [
        describe(key) + (f" ({old[key]} to {new[key]})" if key.startswith("package:") else "")
        for key in old
        if new.get(key, old[key]) != old[key]
    ]
    return list(dict.fromkeys(edited or map(describe, sorted(old.keys() ^ new.keys()))))
