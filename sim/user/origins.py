"""Where a worker gets the model from. Each `load` runs in the worker."""

import ast
import pickle
import sys
from dataclasses import dataclass
from functools import reduce
from importlib import import_module
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from ..inputs import TrackerError
from .generators import KEPT
from .mentions import Mentions
from .parts import Parts, above_packages
from .watching import Watcher


@dataclass(frozen=True)
class InFile:
    path: Path
    attribute: str

    @property
    def name(self) -> str:
        return f"{self.path.name}:{self.attribute}"

    @property
    def root(self) -> Path:
        return self.path.parent

    def load(self, watcher: Watcher) -> Any:
        with watcher.paused():
            source = self.path.read_bytes()
        imports = [
            each for each in ast.walk(ast.parse(source, self.path)) if isinstance(each, ast.ImportFrom)
        ]
        # Like a script, it finds its neighbours. In a package, it finds the package too.
        top = above_packages(self.path.parents[max([each.level for each in imports], default=0)])
        sys.path[:0] = map(str, dict.fromkeys([self.root, top, Path.cwd()]))
        if top != self.root:
            sys.path.insert(0, str(top))  # or a file named like its package would hide it
            dotted = ".".join(self.path.relative_to(top).with_suffix("").parts).removesuffix(".__init__")
            return _attribute(import_module(dotted), self.attribute, self.path.name)
        name = self.path.stem
        spec = spec_from_file_location(name, self.path, loader=SourceFileLoader(name, str(self.path)))
        assert spec and spec.loader
        module = module_from_spec(spec)
        sys.modules.setdefault(name, module)
        spec.loader.exec_module(module)
        return _attribute(module, self.attribute, self.path.name)


@dataclass(frozen=True)
class InModule:
    module: str
    attribute: str
    root: Path

    @property
    def name(self) -> str:
        return f"{self.module}:{self.attribute}"

    def load(self, watcher: Watcher) -> Any:
        sys.path.insert(0, str(self.root))
        return _attribute(import_module(self.module), self.attribute, self.module)


@dataclass(frozen=True)
class InMemory:
    name: str
    root: Path
    pickled: bytes
    parts: Parts
    mentions: Mentions

    def load(self, watcher: Watcher) -> Any:
        watcher.mentions = self.mentions
        watcher.note_mentions()
        target, modules, scopes, generators = pickle.loads(self.pickled)
        sys.modules.update(modules)
        for function, values in scopes:
            function.__globals__.update(values)
        KEPT.extend(generators)
        return target


Origin = InFile | InModule | InMemory


def parse_origin(text: str) -> InFile | InModule:
    """FILE.py:OBJECT, or MODULE:OBJECT."""
    place, _, attribute = text.rpartition(":")
    if text.lower().endswith(".py") or not place:
        place, attribute = text, ""
    if not place.lower().endswith(".py") and all(map(str.isidentifier, place.split("."))):
        return InModule(place, attribute.strip(), Path.cwd())
    path = Path(place).expanduser()
    if not path.is_file():
        raise TrackerError(f"There is no file {place}. Name a model as FILE.py:OBJECT.")
    if path.suffix.lower() != ".py":
        raise TrackerError(
            f"{place} is not a Python file. To bring in a file of results, use `tracker import`."
        )
    return InFile(path.resolve(), attribute.strip())


def _attribute(module: ModuleType, name: str, place: str) -> Any:
    try:
        return reduce(getattr, name.split("."), module)
    except AttributeError:
        public = {key: each for key, each in vars(module).items() if callable(each) and key[0] != "_"}
        own = [key for key in public if getattr(public[key], "__module__", None) == module.__name__]
        problem = f"{place} has no {name}." if name else f"Name the model in {place}, as {place}:OBJECT."
        raise TrackerError(f"{problem} It defines: {', '.join(own or public) or 'nothing'}.") from None
