"""Blends: a condition alone, one of the paper's mixes, counts that the user spells out, or a budget."""

import math
import re
from dataclasses import dataclass

from tracker.limits import MAX_BUDGET, MAX_STARTS, whole_number
from tracker.sampling.conditions import CONDITIONS, SPLITS
from tracker.sampling.worlds import Worlds, describe_ranges
from tracker.sim.inputs import TrackerError, choose, normalise

NAMED = {
    "combined2": "trajectory:1500,near_extremes:1500",
    "combined3": "trajectory:1500,informed_random:334,near_extremes:1500",
}
ADAPTIVE = "adaptive"
BLENDS = (*CONDITIONS, *NAMED, ADAPTIVE)
BUDGET = 20_000_000
BUDGET_FOR_MANY_WORLDS = 200_000_000
_MOST_STARTS_BY_DEFAULT = 250_000  # where runs are short, a default budget would pay for far too many
_MULTIPLES = {"k": 1e3, "m": 1e6, "g": 1e9}


@dataclass(frozen=True)
class Blend:
    name: str
    counts: dict[str, int]  # starts, by condition
    exact: bool  # whether copies are among the counted starts, or come on top of them
    budget: int | None = None  # simulated steps, in place of counts
    most_starts: int | None = None
    worlds: Worlds | None = None


def parse_blend(
    text: str,
    split: str,
    starts: int | None = None,
    budget: float | str | None = None,
    worlds: Worlds | None = None,
) -> Blend:
    if normalise(text) == ADAPTIVE:
        return _adaptive(split, starts, budget, worlds)
    blend = _counted(text, split, starts)
    if budget is not None or worlds:
        option = "vary" if worlds else "budget"
        raise TrackerError(f"The blend {blend.name} cannot take {option}. Use the blend {ADAPTIVE}.")
    return blend


def _adaptive(split: str, starts: int | None, budget: float | str | None, worlds: Worlds | None) -> Blend:
    if split != "train" or starts is not None:
        raise TrackerError(f"The blend {ADAPTIVE} is for training, and its budget sets the number of starts.")
    most_starts = None
    if budget is None:
        budget, most_starts = BUDGET_FOR_MANY_WORLDS if worlds else BUDGET, _MOST_STARTS_BY_DEFAULT
    text = str(budget).lower().replace(",", "").strip()
    try:
        steps = float(text[:-1]) * _MULTIPLES[text[-1]] if text[-1:] in _MULTIPLES else float(text)
    except ValueError:
        steps = math.nan
    # A comma is only passed over between groups of three digits: 2,5M must not become 25M.
    if not 1 <= steps <= MAX_BUDGET or re.search(r",(?!\d{3}(,|$))", str(budget).strip()):
        raise TrackerError(f"budget cannot be {budget!r}. Give a number of steps, such as 20000000 or 20M.")
    name = f"{ADAPTIVE} {steps / 1e6:g}M" + (f" {describe_ranges(worlds.ranges)}" if worlds else "")
    return Blend(name, {}, exact=True, budget=round(steps), most_starts=most_starts, worlds=worlds)


def _counted(text: str, split: str, starts: int | None) -> Blend:
    if ":" in text or "," in text:
        counts = _parse_counts(text)
        name = ",".join(f"{condition}:{count}" for condition, count in counts.items())
    else:
        name = normalise(text).replace("combined_", "combined")
        try:
            name = choose("blend", name, BLENDS)
        except TrackerError as error:
            raise TrackerError(f"{error} Or spell one out, as in trajectory:1500,random:300.") from None
        if name in CONDITIONS:
            count = whole_number("starts", SPLITS[split].starts if starts is None else starts, 1, MAX_STARTS)
            return Blend(name, {name: count}, exact=False)
        counts = _parse_counts(NAMED[name])
    if starts is not None:
        raise TrackerError(
            f"The blend {name} sets its own counts. Leave starts out, or spell out other counts."
        )
    return Blend(name, counts, exact=True)


def _parse_counts(text: str) -> dict[str, int]:
    counts = {}
    for part in filter(str.strip, text.split(",")):
        name, _, count = part.partition(":")
        if not count.strip().isdecimal():
            raise TrackerError(
                f"{part.strip()!r} has no whole count. Write a blend as trajectory:1500,random:300."
            )
        condition = choose("condition", name, CONDITIONS)
        if condition in counts:
            raise TrackerError(f"The blend names {condition} twice. Give it one count.")
        counts[condition] = whole_number(f"The count of {condition}", int(count[:20]), 1, MAX_STARTS)
    if not counts:
        raise TrackerError("The blend is empty. Write one as trajectory:1500,random:300.")
    # One order, so that the same blend typed another way is the same dataset.
    return {condition: counts[condition] for condition in CONDITIONS if condition in counts}
