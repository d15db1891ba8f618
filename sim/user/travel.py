"""A user's model on another machine: run where it lies if that machine has the same files, else in a copy."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice, product
from pathlib import Path
from typing import Any, NamedTuple

from ..inputs import TrackerError
from .origins import InFile, Origin
from .parts import ALSO, MARK, Parts, binding, is_installed
from .surroundings import Surroundings
from .workers import Workers


class Entry(NamedTuple):
    """A file, a link to an absolute path, or else a folder."""

    content: bytes | None = None
    mode: int = 0
    link: str | None = None


Files = Mapping[str, Entry]  # by absolute path
Used = set[tuple[str, str]]  # keys and digests: a part that changes is there twice

_MOST_FOLDERS = 1_000
_PATH_KEY = re.compile(r"((?:waived:|rolling:)?(?:source|file|exists|listing):)(.*)", re.DOTALL)


@dataclass(frozen=True)
class Kit:
    """What another machine must match."""

    origin: Origin
    working: Path
    workspace: Path
    imports: list[str]  # the user's own folders on the import path
    parts: Parts

    @classmethod
    def of(cls, workers: Workers) -> Kit:
        folders = [str(Path(each).resolve()) for each in sys.path]
        own = [each for each in folders if not is_installed(f"{each}{os.sep}")]
        parts = {**workers.on_loading, **workers.found}
        return cls(workers.origin, workers.surroundings.working, workers.workspace, own, parts)


class Site(Workers):
    """The model's processes there. They only report what they use: the machine that sent it judges that."""

    def __init__(self, kit: Kit, mirror: str, folders: Iterable[str]) -> None:
        """`mirror` goes before every path. It is empty for the files where they lie."""
        self._kit, self.mirror, self.used = kit, mirror, Used()
        moved: dict[str, Any] = (
            {"path": self.place(kit.origin.path)}
            if isinstance(kit.origin, InFile)
            else {"root": self.place(kit.origin.root)}
        )
        imports = [*(str(self.place(each)) for each in kit.imports), *sys.path]
        super().__init__(
            replace(kit.origin, **moved), self.place(kit.workspace), self.place(kit.working), imports
        )
        self.surroundings.folders = set(folders)

    def place(self, path: str | Path) -> Path:
        return Path(f"{self.mirror}{path}")

    def unpack(self, files: Files) -> None:
        for name, entry in files.items():
            (path := self.place(name)).parent.mkdir(parents=True, exist_ok=True)
            if entry.content is not None:
                path.write_bytes(entry.content)
                path.chmod(entry.mode | 0o600)
            elif entry.link is None:
                path.mkdir(exist_ok=True)
            elif not path.is_symlink():
                path.symlink_to(self.place(entry.link))

    def differences(self) -> Parts:
        """The parts that are otherwise here, and how they are."""
        here = Surroundings(self.origin.root, self.workspace, self.surroundings.working)
        here.folders = self.surroundings.folders
        found = {key: self.sent_home(here.read(self._mirrored(key))) for key in self._kit.parts}
        return {key: found[key] for key in differing(self._kit.parts, found)}

    def sent_home(self, text: str) -> str:
        return text.replace(self.mirror, "")

    def _mirrored(self, key: str) -> str:
        kind, _, name = key.partition(":")
        names = (f"{self.mirror}{each}" if Path(each).is_absolute() else each for each in name.split(ALSO))
        return f"{kind}:{ALSO.join(names)}"

    def note(self, news: Parts) -> None:
        self.used.update([(key, value or self.surroundings.read(key)) for key, value in news.items()])


def as_named_here(surroundings: Surroundings, key: str) -> str:
    """The key that this machine gives to what a `Site` has used."""
    if (found := _PATH_KEY.fullmatch(key)) and ALSO in found[2]:
        return found[1] + surroundings.name(next(filter(os.path.isabs, found[2].split(ALSO))))
    return key


def differing(ours: Parts, theirs: Parts) -> list[str]:
    """The keys of `theirs` that count, and are not as in `ours`."""
    marks = {key: value for key, value in ours.items() if value == MARK}
    wanted, found = binding(ours), binding(theirs | marks)
    return [key for key in found if found[key] != wanted.get(key) and f"rolling:{key}" not in marks]


def pack(surroundings: Surroundings, keys: Iterable[str], limit: int) -> Files:
    """The files behind these parts, and the folders around them, empty."""
    paths = {path for key in keys for path in surroundings.paths(key)}
    if (size := sum(path.stat().st_size for path in paths if path.is_file())) > limit:
        raise TrackerError(
            f"The model's files take {size // 10**6:,} MB, and at most {limit // 10**6} MB are sent to a "
            "worker. Put its folder where the workers see it under the same path."
        )
    paths |= surroundings.places | set(islice(_folders(surroundings), _MOST_FOLDERS))
    links = {each for path in paths for each in [path, *path.parents] if each.is_symlink()}
    return {
        **{str(each.parent.resolve() / each.name): Entry(link=str(each.resolve())) for each in links},
        **{
            str(path): Entry(path.read_bytes(), path.stat().st_mode & 0o777) if path.is_file() else Entry()
            for path in set(map(Path.resolve, paths))
        },
    }


def _folders(surroundings: Surroundings) -> Iterator[Path]:
    """Those near the model, in which it may want to write."""
    for pattern, base in product(["[!._]*/", "[!._]*/[!._]*/"], {surroundings.root, surroundings.working}):
        yield from (each for each in base.glob(pattern) if not surroundings.is_ours(each))
