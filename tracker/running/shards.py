"""One job's share of a command."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tracker.limits import MAX_SHARDS
from tracker.sim.contract import Ints
from tracker.sim.inputs import TrackerError

GivenShard = str | tuple[int, int] | None


@dataclass(frozen=True)
class Shard:
    number: int = 1  # from 1
    count: int = 1

    @classmethod
    def parse(cls, given: GivenShard) -> Shard | None:
        if given is None:
            return None
        text = "/".join(map(str, given)) if isinstance(given, tuple | list) else str(given)
        found = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
        number, count = map(int, found.groups()) if found else (0, 0)
        if not (number <= count and 1 <= count <= MAX_SHARDS):
            raise TrackerError(
                f"shard cannot be {text!r:.40}. Give I/N, such as 2/8, with I from 1 to N, "
                f"and N at most {MAX_SHARDS:,}."
            )
        # Job arrays count from 0 or from 1, and either way must cover every share.
        return cls(number or count, count)

    def holds(self, positions: Ints) -> NDArray[np.bool_]:
        """Dealt in rounds, so a longer list keeps its shares. Each begins one on, to break up patterns."""
        return (positions + positions // self.count) % self.count == self.number - 1

    def among(self, count: int) -> Ints:
        """Its share of the first `count` positions."""
        return np.flatnonzero(self.holds(np.arange(count)))


WHOLE = Shard()
