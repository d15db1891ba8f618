"""Settles which version a user's model is: a stored one if nothing that it depends on has changed.

Some parts show only when a run uses them, so a stored version lists all that its runs have used so far.
"""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import cache
from itertools import count
from pathlib import Path

from tracker.cases import identify
from tracker.sim.contract import Parameters
from tracker.sim.user.model import UserModel
from tracker.sim.user.parts import ALSO, MARK, MISSING, PYTHON_KEY, binding, describe, describe_changes, short
from tracker.sim.user.surroundings import Surroundings
from tracker.sim.user.trial import Verdict, run_trial
from tracker.store.database import Store
from tracker.store.versions import StoredVersion, read_versions

log = logging.getLogger("tracker")

_MOST_NAMED = 5


def settle_version(
    store: Store, model: UserModel, candidates: Sequence[Parameters], executor: Executor
) -> list[str]:
    """A new version has a trial, on the first of `candidates` that runs. Returns what it told the user."""
    read, notes = cache(model.workers.surroundings.read), []
    stored, alike = _stored(store, model)
    if not _settle_on_current(model, alike, read):
        notes = [_news(model, stored, read)] if stored else []
        # The part that changed must be in the new id, even if the trial does not happen to use it.
        model.workers.found.update({key: read(key) for each in alike for key, _ in _found(each)})
        verdict = _try(model, candidates, executor)
        model.settle(_new_id(model, {each.version for each in stored}), verdict)
    notes += model.verdict.notes(model.name)
    for note in notes:
        log.warning(note)
    return notes


def settle_as_stored(store: Store, model: UserModel) -> bool:
    """Whether it is a stored version. If not, it is left without one."""
    return _settle_on_current(model, _stored(store, model)[1], cache(model.workers.surroundings.read))


def edits_here(store: Store, model: str, version: str) -> list[str]:
    """How the model's code in the working folder differs from a stored version. None of it is run."""
    with store.reading() as transaction:
        parts = [
            part
            for each in read_versions(transaction, model)
            if each.version == version
            for part in each.parts
        ]
    here = Surroundings(Path.cwd(), store.path.parent, Path.cwd())
    was = {part["key"]: part["digest"] for part in parts}
    if was.get(PYTHON_KEY) != here.read(PYTHON_KEY):  # digests of code are then not comparable
        return []
    source_keys = [key for key in was if key.startswith("source:")]
    return [describe(key) for key in source_keys if here.read(key) not in (was[key], MISSING)]


def _stored(store: Store, model: UserModel) -> tuple[list[StoredVersion], list[StoredVersion]]:
    """All of its name, and those that load alike."""
    if not store.exists():
        return [], []
    with store.reading() as transaction:
        stored, fixed_id = read_versions(transaction, model.name), identify(model.fixed_parts)
    return stored, [each for each in stored if each.fixed_id == fixed_id]


def _settle_on_current(model: UserModel, alike: list[StoredVersion], read: Callable[[str], str]) -> bool:
    if same := next((each for each in alike if _is_current(each, read)), None):
        model.workers.found.update(_found(same))
        verdict = Verdict(tuple(same.outputs), tuple(same.erratic), same.stochastic, same.seeded)
        model.settle(same.version, verdict)
    return same is not None


def _found(version: StoredVersion) -> list[tuple[str, str]]:
    return [(part["key"], part["digest"]) for part in version.parts if not part["fixed"]]


def _is_current(version: StoredVersion, read: Callable[[str], str]) -> bool:
    # Two commands at once can each store a digest for one key, and then nothing matches.
    was = dict(found := _found(version))
    return len(was) == len(found) and binding(was) == binding({key: read(key) for key in was})


def _try(model: UserModel, candidates: Sequence[Parameters], executor: Executor) -> Verdict:
    """The trial also shows which of the files that the code names are its own outputs."""
    found, stamps = model.workers.found, model.workers.surroundings.stamps
    before = {key: stamps(key) for key in found if key.startswith("named:")}
    verdict = run_trial(model.workers, candidates, model.timeout, executor)
    for key, old in before.items():
        found.update({f"waived:{key}{ALSO}{folder}": MARK for folder, _ in stamps(key).items() - old.items()})
    return verdict


def _new_id(model: UserModel, taken: set[str]) -> str:
    parts = sorted({(short(key), value) for key, value in binding(model.workers.found).items()})
    ids = (f"{identify(model.name, model.fixed_parts, parts, salt):016x}" for salt in count())
    return next(each for each in ids if each not in taken)


def _news(model: UserModel, stored: list[StoredVersion], read: Callable[[str], str]) -> str:
    """What differs from the nearest stored version."""
    pairs = []
    for version in stored:
        fixed = {part["key"]: part["digest"] for part in version.parts if part["fixed"]}
        was = dict(_found(version))
        pairs.append((binding(was) | fixed, binding({key: read(key) for key in was}) | model.fixed_parts))
    changes = describe_changes(*min(pairs, key=lambda pair: len(dict(pair[0].items() ^ pair[1].items()))))
    named = "; ".join(changes[:_MOST_NAMED]) or "a file that it reads"
    more = f"; and {len(changes) - _MOST_NAMED} more" if len(changes) > _MOST_NAMED else ""
    return (
        f"{model.name} has changed: {named}{more}. This new version gets runs of its own. The old runs stay."
    )
