"""Inside a worker: notes each module, package and file that the model uses, as it uses it."""

import glob
import os
import re
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from fnmatch import fnmatch
from functools import wraps
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any

from .mentions import Mentions
from .parts import ALSO, MARK, MISSING, PYTHON_KEY, Parts, above_packages, is_installed, parse, tree_digest
from .surroundings import Surroundings

_READS = ("open", "os.listdir", "os.scandir", "glob.glob", "pathlib.Path.glob", "pathlib.Path.rglob")
_EVENTS = frozenset([*_READS, "tempfile.mkdtemp", "tempfile.mkstemp", "os.rename", "os.mkdir"])
_CHECKS = {
    os: ("stat",),
    os.path: ("exists", "isfile", "isdir", "getsize"),
    Path: ("exists", "is_file", "is_dir", "stat"),
}
# What these read is code, or a library's own settings as it loads.
_HOUSEKEEPERS = ("importlib._bootstrap", "importlib.metadata", "_frozen_importlib", "linecache", "numba.")
_SYSTEM_PATH = re.compile("/(dev/(?!shm/)|proc/|sys/)")  # /dev/shm holds ordinary files
_CREATING = os.O_WRONLY | os.O_CREAT | os.O_TRUNC


class Watcher:
    """An audit hook and an import finder. A digest that is left empty is for the parent to look up."""

    def __init__(self, surroundings: Surroundings, model: str) -> None:
        self._surroundings, self._model, self.mentions = surroundings, model, Mentions()
        # NumPy was imported before the watch began.
        self._news: Parts = {PYTHON_KEY: "", "package:numpy": ""}
        self._reported: Parts = {}
        self._checked: Parts = {}  # whether paths existed, in this run
        self._named: set[str] = set()
        self._temporary: set[Path] = set()
        self._listings: dict[str, str] = {}  # absolute patterns, by key
        self._written: set[Path] = set()  # in this run, so not its inputs
        self._is_loading = True
        self._thread = threading.local()
        sys.addaudithook(self._audit)
        sys.meta_path.insert(0, self)
        SourceFileLoader.get_code = self._fresh(SourceFileLoader.get_code)  # type: ignore[method-assign]
        for owner, names in _CHECKS.items():
            for name in names:
                setattr(owner, name, self._noted(getattr(owner, name)))
        for abilities in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            if os.stat.__wrapped__ in abilities:  # type: ignore[attr-defined]
                abilities.add(os.stat)

    def take_news(self) -> Parts:
        news, self._news = self._news, {}
        self._reported.update(news)
        return news

    @contextmanager
    def paused(self) -> Iterator[None]:
        before, self._thread.paused = self._is_paused(), True
        try:
            yield
        finally:
            self._thread.paused = before

    def is_local(self, path: str) -> bool:
        root = self._surroundings.root
        return not is_installed(path) or (is_installed(f"{root}{os.sep}") and root in Path(path).parents)

    def note_source(self, path: str, source: bytes) -> None:
        with self.paused():
            tree = parse(source)
            self._note(f"source:{self._surroundings.name(path)}", tree_digest(tree))
            self.mentions.add(tree, self._model)
            self.note_mentions()

    def note_mentions(self) -> None:
        with self.paused():
            self._named = self.mentions.files()
            for name in self.mentions.variables():
                self._note(f"variable:{name}", "")
            for pattern in self._named:
                self._note(f"named:{pattern}", "")

    def begin_run(self, parameters: Mapping[str, Any]) -> None:
        self._is_loading = False
        for value in parameters.values():
            if isinstance(value, str) and "." in value and self.mentions.may_be_unseen(value):
                with self.paused():
                    if os.path.isfile(value):  # noqa: PTH113
                        self._note_path("file", value)

    def end(self, worked: bool) -> None:
        """Of a run or a call. What only a failed run looked for is no reason to redo the others."""
        if self._checked:
            with self.paused():
                for key, found in self._checked.items() if worked else ():
                    is_own = self._surroundings.read(key) != found
                    self._note(*((f"waived:{key}", MARK) if is_own else (key, found)))
            self._checked = {}
        if self._written:
            for key, pattern in self._listings.items():
                if any(fnmatch(os.path.normpath(path), pattern) for path in self._written):
                    self._note(f"rolling:{key}", MARK)
            self._written = set()

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        others = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec, package = next(filter(None, others), None), name.partition(".")[0]
        if self._is_paused():
            return spec
        if spec is None or not spec.has_location or not spec.origin:
            if (
                not self._is_loading
                and name not in sys.stdlib_module_names
                and _is_users_import(sys._getframe(1))
            ):
                self._note_absent(name, path)
            return spec
        if package == "tracker" or not self.is_local(spec.origin):
            if package != "tracker" and package not in sys.stdlib_module_names:
                self._note(f"package:{package}", "")
        elif not spec.origin.endswith(".py"):
            with self.paused():
                self._note_path("file", spec.origin)
            self.mentions.names.add("ctypes")  # like it, an extension of the user's own reads unseen
            self.note_mentions()
        return spec

    def _note_absent(self, name: str, path: Sequence[str] | None) -> None:
        """A run that does without an optional module would end otherwise if it were there."""
        last, root = name.rpartition(".")[2], self._surroundings.root
        with self.paused():
            for folder in path or {root, above_packages(root), self._surroundings.working}:
                for file in (f"{last}.py", f"{last}/__init__.py"):
                    self._note_path("source", str(Path(folder, file)))
            if not path:
                self._note(f"package:{name}", "")

    def _fresh(self, get_code: Callable[..., CodeType | None]) -> Any:
        """Compile the very bytes that are noted. Cached bytecode can miss an edit made within a second."""

        def fresh(loader: SourceFileLoader, name: str) -> CodeType | None:
            if name.partition(".")[0] == "tracker" or not self.is_local(loader.path):
                return get_code(loader, name)
            with self.paused():
                source = loader.get_data(loader.path)
            code = loader.source_to_code(source, loader.path)
            self.note_source(loader.path, source)
            return code

        return fresh

    def _noted(self, check: Callable[..., bool]) -> Callable[..., bool]:
        """Asking whether a file exists raises no audit event."""

        @wraps(check)
        def noted(path: Any, *others: Any, **keywords: Any) -> bool:
            caller = sys._getframe(1)
            if not self._is_paused() and _is_users(caller) and isinstance(path, str | os.PathLike):
                with self.paused():
                    if key := self._key("exists", os.fsdecode(path)):
                        self._checked.setdefault(key, self._surroundings.read(key))
            return check(path, *others, **keywords)

        return noted

    def _is_paused(self) -> bool:
        return getattr(self._thread, "paused", False)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS or self._is_paused() or isinstance(arguments[0], int):
            return
        with self.paused():
            path, caller = os.fsdecode(arguments[0] or "."), sys._getframe().f_back
            if event == "os.rename":
                self._made(os.fsdecode(arguments[1]))
            elif event.startswith("tempfile"):
                self._temporary.add(Path(path).absolute())
            elif event == "os.mkdir" or (event == "open" and arguments[2] & _CREATING):
                self._made(path)
            elif _is_housekeeping(caller):
                pass
            elif event == "open":
                self._note_path(_kind(path), path)
            elif event == "glob.glob":
                self._note_path("listing", path)
            elif event.startswith("pathlib"):
                depth = "**" if event.endswith("rglob") else ""
                self._note_path("listing", str(Path(glob.escape(path), depth, arguments[1])))
            elif event == "os.listdir" or _module(caller) not in ("glob", "pathlib"):
                self._note_path("listing", str(Path(glob.escape(path), "*")))

    def _made(self, path: str) -> None:
        self._written.add(Path(path).absolute())
        key = f"{_kind(path)}:{self._surroundings.name(path)}"
        if self._news.get(key) == MISSING:
            del self._news[key]
        elif key in self._news or key in self._reported:
            self._note(f"rolling:{key}", MARK)
        for pattern in self._named:
            if fnmatch(Path(path).name, Path(pattern).name):
                self._note(f"waived:named:{pattern}{ALSO}{self._surroundings.folder(Path(path))}", MARK)

    def _key(self, kind: str, path: str) -> str | None:
        """None for a path that is not the user's data."""
        whole = Path(path).absolute()
        if "\0" in path or not self.is_local(str(whole)) or _SYSTEM_PATH.match(str(whole)):
            return None
        is_own = (whole in self._written and not self._is_loading) or not self._temporary.isdisjoint(
            [whole, *whole.parents]
        )
        return (
            None if is_own or self._surroundings.is_ours(whole) else f"{kind}:{self._surroundings.name(path)}"
        )

    def _note_path(self, kind: str, path: str) -> None:
        if key := self._key(kind, path):
            self._note(key)
            if kind == "listing":
                self._listings[key] = os.path.normpath(Path(path).absolute())

    def _note(self, key: str, value: str | None = None) -> None:
        value = self._surroundings.read(key) if value is None else value
        if self._reported.get(key) != value:
            self._news[key] = value


def _kind(path: str) -> str:
    return "source" if path.endswith(".py") else "file"


def _module(frame: FrameType | None) -> str:
    return str(frame.f_globals.get("__name__", "")) if frame else ""


def _is_users(frame: FrameType) -> bool:
    path = frame.f_code.co_filename
    return not (is_installed(path) or path.startswith("<frozen") or _module(frame).startswith("tracker."))


def _is_users_import(frame: FrameType) -> bool:
    while frame.f_back and _module(frame).startswith(("importlib", "_frozen_importlib")):
        frame = frame.f_back
    return _is_users(frame)


def _is_housekeeping(frame: FrameType | None) -> bool:
    """Whether a housekeeper, rather than the user's code, is the nearest cause of this call."""
    while frame and not _is_users(frame):
        # A loader also fetches a package's data files.
        if _module(frame).startswith(_HOUSEKEEPERS) and frame.f_code.co_name != "get_data":
            return True
        frame = frame.f_back
    return False
