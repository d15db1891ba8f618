"""Users' files: text to read, and places to write."""

import io
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from tracker.limits import MAX_FILE_BYTES
from tracker.sim.inputs import TrackerError
from tracker.workspace import PathLike

DRAFTS = ".*.draft*"


def read_text(path: PathLike, limit: int = MAX_FILE_BYTES) -> str:
    """With every line end as a line feed."""
    with opened(path, limit) as file:
        content = file.read(limit + 1)
    _check_size(path, len(content), limit)  # a pipe does not know its size beforehand
    try:
        return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise TrackerError(
            f"{path} is not UTF-8 text, at line {line}. Save it as UTF-8 (in a spreadsheet: CSV UTF-8)."
        ) from None


@contextmanager
def opened(path: PathLike, limit: int) -> Iterator[BinaryIO]:
    try:
        with Path(path).expanduser().open("rb") as file:
            _check_size(path, os.fstat(file.fileno()).st_size, limit)
            yield file
    except OSError as error:
        raise TrackerError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def _check_size(path: PathLike, size: int, limit: int) -> None:
    if size > limit:
        raise TrackerError(f"{path} is past the limit of {limit // 10**6} MB. Make it smaller.")


def check_target(target: PathLike, *suffixes: str) -> Path:
    path = Path(target).expanduser()
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise TrackerError(f"Cannot write {path}. Name a file that ends in {' or '.join(suffixes)}.")
    if not path.parent.is_dir():
        raise TrackerError(f"Cannot write {path}: there is no folder {path.parent}. Create it first.")
    return path


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A draft that replaces `path` only once it is complete."""
    real = path.resolve()
    try:
        with draft_in(real.parent) as draft:
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())  # or a power cut could leave the name without the content
            if real.exists():
                shutil.copymode(real, draft)
            draft.replace(real)
    except OSError as error:
        if error.errno:
            raise TrackerError(f"Cannot write {path}: {os.strerror(error.errno)}.") from None
        raise


@contextmanager
def draft_in(folder: Path) -> Iterator[Path]:
    draft = folder / f".{uuid4().hex}.draft"
    try:
        yield draft
    finally:
        for each in folder.glob(f"{draft.name}*"):  # a database has further files beside it
            shutil.rmtree(each) if each.is_dir() else each.unlink()
