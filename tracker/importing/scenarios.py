"""Replaces the `Scenario` objects in a Mesa `batch_run` frame with their fields."""

import sys
from typing import Any

from tracker.tables.columns import Column


def expand_scenarios(frame: Any) -> Any:
    """Return `frame` with a column for each scenario field, or unchanged if it holds no scenarios."""
    import pandas as pd

    scenario_base = getattr(sys.modules.get("mesa.experimental.scenarios"), "Scenario", ())
    if not isinstance(frame, pd.DataFrame) or list(frame.columns).count("scenario") != 1:
        return frame
    if frame.empty or not all(isinstance(scenario, scenario_base) for scenario in frame["scenario"]):
        return frame
    fields = pd.DataFrame([vars(scenario) for scenario in frame["scenario"]], index=frame.index)
    names = [name for name in fields.columns if name != "rng" and not name.startswith("_")]
    index = frame.columns.get_loc("scenario")
    return pd.concat([frame.iloc[:, :index], fields[names], frame.iloc[:, index + 1 :]], axis="columns")


def reject_scenario_addresses(column: Column) -> None:
    """Raise `TrackerError` if `column` holds the default `repr` of objects, as a saved frame does."""
    column.refuse(
        column.matches(r"^<\S+ object at 0x"),
        "That is a memory address, without the scenario's fields. Pass the DataFrame to tracker.import_runs.",
    )
