"""Reads the parts of a version as they are now, without running any of the model's code."""

import glob
import hashlib
import json
import os
import re
import sys
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from .parts import ALSO, BESIDE, MARK, MISSING, digest, parse, short, tree_digest

# The first component of a path in a wheel's RECORD file: a package, a module or an extension module.
_RECORDED_MODULE = re.compile(r"^(\w+)(?:/|\.(?:py|[\w.-]*(?:so|pyd)),)", re.MULTILINE)


class Surroundings:
    def __init__(self, root: Path, workspace: Path, working: Path) -> None:
        self.root, self.working, self._workspace = root, working, workspace
        self.folders: Collection[str] = ()  # texts in the code that may name one
        self._files: dict[tuple[object, ...], str] = {}

    def name(self, path: str) -> str:
        """A path as keys have it.

        An absolute one may have been typed whole, or built from the model's folder or the working one.
        These part ways when a project is moved or copied, so the name holds all three.
        """
        whole = os.path.normpath(Path.cwd() / path)
        try:
            beside, here = (
                Path(os.path.relpath(whole, base)).as_posix() for base in (self.root, self.working)
            )
        except ValueError:  # it is on another drive
            return whole
        if not Path(path).is_absolute():
            return here
        is_near = not beside.startswith("../../../")
        return ALSO.join([BESIDE + beside, whole, here] if is_near else [whole, BESIDE + beside, here])

    def read(self, key: str) -> str:
        kind, _, name = key.partition(":")
        if kind in ("waived", "rolling"):
            return MARK
        if kind == "package":
            return self._version(name)
        if kind == "variable":
            return digest(os.fsencode(os.environ[name])) if name in os.environ else MISSING
        if kind == "named":
            contents = self._by_folder(name, lambda path: (path.name, self._content("file", path)))
            return json.dumps(contents, sort_keys=True)
        found = {self._at(kind, each) for each in name.split(ALSO)} - {MISSING}
        return digest(repr(sorted(found)).encode()) if len(found) > 1 else next(iter(found), MISSING)

    def stamps(self, key: str) -> dict[str, str]:
        """For a `named` key, by folder: what any write to its files would change."""
        return self._by_folder(key.partition(":")[2], _stamp)

    def folder(self, path: Path) -> str:
        """The name of the one that holds this file."""
        return short(self.name(str(path.absolute().parent)))

    def is_ours(self, path: Path) -> bool:
        """Whether it is there only because of tracker or Python."""
        has_project = any(each.is_relative_to(self._workspace) for each in (self.root, self.working))
        return "__pycache__" in path.parts or (path.is_relative_to(self._workspace) and not has_project)

    def paths(self, key: str) -> list[Path]:
        """The files and folders that there are behind a part."""
        kind, _, name = key.partition(":")
        if kind == "named":
            return self._matches(name)
        places = map(self._base, name.split(ALSO) if kind in ("source", "file", "exists", "listing") else [])
        found = [
            folder / each
            for folder, rest in places
            for each in (self._listed(folder, rest) if kind == "listing" else [rest])
        ]
        return [path for path in found if path.exists()]

    def _base(self, name: str) -> tuple[Path, str]:
        return self.root if name.startswith(BESIDE) else self.working, name.removeprefix(BESIDE)

    def _listed(self, folder: Path, pattern: str) -> list[str]:
        found = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
        return [each for each in found if not self.is_ours(Path(os.path.normpath(folder / each)))]

    def _at(self, kind: str, name: str) -> str:
        folder, name = self._base(name)
        if kind == "listing":
            found = self._listed(folder, name)
            depth = -len(Path(name[name.find("*") :]).parts)  # the pattern's start differs by alias
            return (
                digest(repr(sorted(Path(each).parts[depth:] for each in found)).encode())
                if found
                else MISSING
            )
        if kind == "exists":
            return "present" if os.access(folder / name, os.F_OK) else MISSING
        return self._content(kind, folder / name)

    def _content(self, kind: str, path: Path) -> str:
        with suppress(OSError, SyntaxError, ValueError):
            if not path.is_file():
                return MISSING
            # A model may open a large file on every run.
            if (stamp := (kind, *_stamp(path))) not in self._files:
                with path.open("rb") as file:
                    self._files[stamp] = (
                        tree_digest(parse(file.read()))
                        if kind == "source"
                        else hashlib.file_digest(file, "sha256").hexdigest()[:16]
                    )
            return self._files[stamp]
        return "unreadable"

    def _matches(self, pattern: str) -> list[Path]:
        found = {
            Path(os.path.normpath(place / each))
            for place in self.places
            for each in glob.glob(pattern, root_dir=place, recursive=True)  # noqa: PTH207
        }
        return sorted({each for one in found for each in [one, *one.rglob("*")] if each.is_file()})

    def _by_folder(self, pattern: str, figure: Callable[[Path], object]) -> dict[str, str]:
        folders: dict[str, list[object]] = {}
        for path in self._matches(pattern):
            with suppress(OSError):  # a run may remove it meanwhile
                folders.setdefault(self.folder(path), []).append(figure(path))
        return {folder: digest(repr(figures).encode()) for folder, figures in folders.items()}

    @cached_property
    def places(self) -> set[Path]:
        """Where a named file might be: here, by the model, or in a folder that the code names too."""
        named = {base / each for base in (self.working, self.root, self.root.parent) for each in self.folders}
        return {self.working, self.root, *filter(os.path.isdir, named)}

    def _version(self, module: str) -> str:
        from importlib import metadata  # slow to import, and workers never call this

        if module == "python":
            return f"{sys.version_info.major}.{sys.version_info.minor}"
        try:
            return metadata.version(module)
        except metadata.PackageNotFoundError:
            names = sorted({name for name, modules in self._top_level_modules if module in modules})
            return " ".join(map(metadata.version, names)) or MISSING

    @cached_property
    def _top_level_modules(self) -> list[tuple[str, set[str]]]:
        """Each distribution's name and modules. `metadata.packages_distributions` would stat every file."""
        from importlib import metadata

        return [
            (
                distribution.name,
                set((distribution.read_text("top_level.txt") or "").split())
                or set(_RECORDED_MODULE.findall(distribution.read_text("RECORD") or "")),
            )
            for distribution in metadata.distributions()
        ]


def _stamp(path: Path) -> tuple[object, ...]:
    status = path.stat()
    return path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
