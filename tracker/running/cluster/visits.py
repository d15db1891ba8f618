"""A user's model on a cluster. A batch counts only if all that it used there is the same here."""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any
from uuid import uuid4

import numpy as np

from tracker.limits import MAX_SENT_BYTES
from tracker.running.cluster import host
from tracker.running.executors import Timed, run_timed
from tracker.sim.contract import Batch, Results, cause_of
from tracker.sim.inputs import TrackerError
from tracker.sim.user.model import UserModel
from tracker.sim.user.parts import MARK, Parts, describe
from tracker.sim.user.travel import Kit, Used, as_named_here, differing, pack

log = logging.getLogger("tracker")


class Escort:
    def __init__(
        self, model: UserModel, send: Callable[[host.Visit, Batch, int], host.Answer], ask: Callable[..., Any]
    ) -> None:
        self.name, self._model, self._send, self._ask = uuid4().hex, model, send, ask
        self._workers, self._surroundings = model.workers, model.workers.surroundings
        self._kits = [Kit.of(model.workers)]  # by edition
        self._agreed = Used()
        self._causes = set[str]()  # of failures that happen on this machine too
        self._lock, self._trying_here = threading.Lock(), threading.Lock()
        self._lodging = defaultdict[str, threading.Lock](threading.Lock)
        self._has_warned = False
        self._trusts_copies = bool(model.verdict.erratic)  # as then nothing could be compared

    def simulate(self, batch: Batch, window: int) -> Timed:
        while True:
            visit = host.Visit(self.name, len(self._kits) - 1, self._model.outputs, self._model.timeout)
            answer = self._send(visit, batch, window)
            if answer.timed is None:
                self._lodge(answer.worker, visit)
            elif self._agrees(answer, visit.edition) and (
                timed := self._with_failures_confirmed(answer.timed, visit.edition, batch, window)
            ):
                if answer.in_copy:
                    self._try_a_copy(answer.worker, timed[0], batch, window)
                return timed

    def _try_a_copy(self, worker: str, theirs: Results, batch: Batch, window: int) -> None:
        """One run is repeated here, in case the model uses something unseen, which was not sent."""
        if self._trusts_copies:
            return
        with self._trying_here:
            if self._trusts_copies or 0 in theirs.failures:
                return
            ours = self._model.run(replace(batch, case=batch.case[:1], seeds=batch.seeds[:1]), window)
            if not ours.failures and not np.allclose(ours.outputs[0], theirs.outputs[0], atol=0):
                raise TrackerError(
                    f"The worker {worker} is refused, as a run ends otherwise there than here. The model may "
                    "use a file in a way that tracker cannot see, or that may be another kind of machine. "
                    "Run this command where the workers see the model's folder."
                )
            self._trusts_copies = True

    def _lodge(self, worker: str, visit: host.Visit) -> None:
        about = visit, self._kits[visit.edition], set(self._surroundings.folders)
        with self._lodging[worker]:
            if (lacking := self._ask(worker, host.lodge, *about, None)) is None:
                return
            # What the model itself rewrites is not compared, but it is an input.
            rolling = [key.removeprefix("rolling:") for key in about[1].parts if key.startswith("rolling:")]
            files = pack(self._surroundings, [*lacking, *rolling], MAX_SENT_BYTES)
            if differences := self._ask(worker, host.lodge, *about, files):
                self._refuse(worker, differences)

    def _agrees(self, answer: host.Answer, edition: int) -> bool:
        """If not, the workers lack a file that has only now come into use, and get it in a new edition."""
        with self._lock:
            used = [
                (as_named_here(self._surroundings, key), value) for key, value in answer.used - self._agreed
            ]
            if not used:
                return True
            self._workers.note({key: MARK if value == MARK else "" for key, value in used})
            ours = Kit.of(self._workers).parts
            for key, _ in used:
                ours.setdefault(key, self._surroundings.read(key))
            marks = {key: value for key, value in ours.items() if value == MARK}
            odd = {key: value for key, value in used if differing({key: ours[key]} | marks, {key: value})}
            if not odd:
                self._agreed |= answer.used
            elif sent := {key: odd[key] for key in odd if key in self._kits[edition].parts}:
                self._refuse(answer.worker, sent)
            elif not odd.keys() <= self._kits[-1].parts.keys():
                self._new_edition({key: ours[key] for key in odd})
            return not odd

    def _new_edition(self, parts: Parts) -> None:
        kit = Kit.of(self._workers)
        kit.parts.update(self._kits[-1].parts | parts | kit.parts)
        self._kits.append(kit)

    def _with_failures_confirmed(self, timed: Timed, edition: int, batch: Batch, window: int) -> Timed | None:
        """A run can fail there for want of what leaves no trace, such as a module that it imports late.

        So each new cause is tried here, which also shows what it needs. None means: send it again.
        """
        if not self._unconfirmed(timed[0]):
            return timed
        with self._trying_here:
            if not (doubted := self._unconfirmed(timed[0])):
                return timed
            if edition < len(self._kits) - 1:
                return None
            results, seconds = run_timed(self._model, batch, window)
            self._causes |= {cause_of(each.message) for each in results.failures.values()}
            if self._unconfirmed(timed[0]):
                with self._lock:
                    if Kit.of(self._workers).parts.keys() - self._kits[-1].parts.keys():
                        self._new_edition({})
                    elif not self._has_warned:
                        log.warning(f"Runs that fail only on the cluster are done here instead. {doubted[0]}")
                        self._has_warned = True
            return results, seconds

    def _unconfirmed(self, results: Results) -> list[str]:
        messages = {each.message for each in results.failures.values() if not each.time_limit}
        return sorted(each for each in messages if cause_of(each) not in self._causes)

    def _refuse(self, worker: str, differences: Parts) -> None:
        # This raises if the change is on our side.
        self._workers.note({key: self._surroundings.read(key) for key in differences})
        key, theirs = next(iter(differences.items()))
        if key.startswith("package:"):
            remedy = (
                f"It has {theirs}, and this machine has {self._surroundings.read(key)}. Install the same."
            )
        elif key.startswith("variable:"):
            remedy = "Give it the same value there. It is not sent, as it may be a secret."
        else:
            remedy = "A file that the model names by its absolute path must be the same there."
        raise TrackerError(f"The worker {worker} is refused, as {describe(key)} differs there. {remedy}")
