"""The versions of users' models, and the parts that each depends on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

import pyarrow as pa

from tracker.cases import identify
from tracker.sim.contract import Model
from tracker.store.connection import Transaction, now

if TYPE_CHECKING:
    from tracker.sim.user.model import UserModel


@dataclass(frozen=True)
class StoredVersion:
    version: str
    fixed_id: int
    outputs: Sequence[str]
    erratic: Sequence[str]
    stochastic: bool
    seeded: bool
    parts: list[dict[str, Any]]  # key, digest and fixed


def describe_version(given: Model) -> dict[str, Any] | None:
    """As JSON can hold it, with every part that is known so far. A built-in model has none."""
    if given.built_in:
        return None
    model = cast("UserModel", given)
    return {
        "version": model.version,
        "model": model.name,
        "fixed_id": identify(model.fixed_parts),
        **vars(model.verdict),
        "rolled": model.workers.roll(),
        "found": {**model.workers.found},
        "fixed": model.fixed_parts,
    }


def add_version(transaction: Transaction, about: dict[str, Any] | None) -> None:
    if about is None:
        return
    transaction.query(
        """
        INSERT OR IGNORE INTO _version
        VALUES ($version, $model, $fixed_id, $outputs, $erratic, $stochastic, $seeded, $made, NULL)
        """,
        made=now(),
        **{name: about[name] for name in about if name != "fixed"},
    )
    if about["rolled"]:
        transaction.query(
            "DELETE FROM _part WHERE version = $version AND key IN (FROM rolled)",
            rolled=pa.table({"key": about["rolled"]}),
            version=about["version"],
        )
    parts = about["found"] | about["fixed"]
    fixed = [key in about["fixed"] for key in parts]
    transaction.query(
        """
        INSERT INTO _part SELECT $version, key, digest, fixed
        FROM new ANTI JOIN (FROM _part WHERE version = $version) USING (key, digest)
        """,
        new=pa.table({"key": list(parts), "digest": list(parts.values()), "fixed": fixed}),
        version=about["version"],
    )


def note_use(transaction: Transaction, version: str) -> None:
    transaction.query("UPDATE _version SET used = $now WHERE version = $version", now=now(), version=version)


def read_versions(transaction: Transaction, model: str) -> list[StoredVersion]:
    """Newest first."""
    found = transaction.query(
        """
        SELECT version, fixed_id, outputs, erratic, stochastic, seeded, parts
        FROM _version JOIN (
            SELECT version, list({'key': key, 'digest': digest, 'fixed': fixed}) AS parts
            FROM _part GROUP BY ALL
        ) USING (version)
        WHERE model = $model ORDER BY made DESC
        """,
        model=model,
    )
    return [StoredVersion(**row) for row in found.to_pylist()]


def list_versions(transaction: Transaction) -> list[dict[str, Any]]:
    return transaction.query(
        """
        SELECT model, version, strftime(made, '%Y-%m-%d %H:%M') AS made, coalesce(runs, 0) AS runs,
               outputs, len(erratic) = 0 AS repeatable, stochastic
        FROM _version LEFT JOIN (SELECT version, count(*) AS runs FROM runs GROUP BY ALL) USING (version)
        ORDER BY model, _version.made
        """
    ).to_pylist()
