"""Checks on what users type: names, numbers and parameters."""

from collections.abc import Callable, Collection
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray


class TrackerError(Exception):
    """A problem that the user can put right. The message gives the cause and the remedy."""


class RowError(TrackerError):
    """A problem in a user's table. Whoever read the table knows what to call the place."""

    def __init__(self, place: int, cause: str) -> None:
        super().__init__(cause)
        self.place = place


def normalise(name: str) -> str:
    """Names forgive letter case, and a hyphen or space for an underscore."""
    return "_".join(str(name).lower().replace("-", " ").split())


def choose(kind: str, name: str, known: Collection[str]) -> str:
    """The member of `known` that `name` stands for."""
    if name in known:
        return name
    wanted = normalise(name)
    # A user's own names can differ in nothing but case.
    if len(matches := [each for each in known if normalise(each) == wanted]) == 1:
        return matches[0]
    close = get_close_matches(wanted, known, n=1)
    hint = f" Did you mean {close[0]}?" if close else ""
    raise TrackerError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(known)}.")


def refuse_rows(bad: NDArray[Any], places: NDArray[Any], cause: Callable[[Any], str]) -> None:
    """Raise for the first bad row of a table, if there is one. `cause` gets its index in these arrays."""
    if bad.any():
        first = tuple(axis[places[bad].argmin()] for axis in bad.nonzero())
        raise RowError(int(places[first]), cause(first))
