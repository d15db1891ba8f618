"""What several summaries say."""

from typing import TYPE_CHECKING

from tracker.showing.blocks import TABLE_ROWS, Summary

if TYPE_CHECKING:
    from tracker.running.runner import Cost


def cost(spent: Cost) -> Summary:
    replayed = f" Replayed {spent.runs_replayed:,} for states that were not kept." * bool(spent.runs_replayed)
    yield f"Simulated {spent.runs_simulated:,} runs and reused {spent.runs_reused:,}.{replayed}"
    if spent.runs_failed:
        yield f"{spent.runs_failed:,} of them failed. The commonest cause: {spent.commonest_failure}"
        yield "The view `runs` has each message. --retry-failed runs them again."


def if_cut(rows: int) -> Summary:
    if rows > TABLE_ROWS:
        yield f"Those are {TABLE_ROWS} rows of {rows:,}. --json, or to_frame() in Python, gives them all."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def formatted(value: float | None, style: str) -> str:
    return "" if value is None else format(value, style)


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"
