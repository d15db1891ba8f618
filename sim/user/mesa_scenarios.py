"""Inside a worker: the `Scenario` that holds the parameters of a Mesa 3.4 or later model."""

import copy
import sys
from collections.abc import Mapping
from inspect import Parameter
from typing import Any

from .annotations import read_annotations, read_parameters
from .signature import get_annotated_type


def get_scenario_base() -> Any:
    """Return Mesa's `Scenario` class for `isinstance`, or an empty tuple if this Mesa has none."""
    return getattr(sys.modules.get("mesa.experimental.scenarios"), "Scenario", ())


def find_declared_class(model: type, parameter: Parameter) -> type | None:
    """Return the `Scenario` class of a constructor parameter, or None if it is an ordinary parameter.

    That is its annotation or, for a required parameter with none, the only subclass in the model's module.
    """
    base, candidates = get_scenario_base(), [get_annotated_type(parameter.annotation)]
    if parameter.annotation is parameter.default is Parameter.empty:
        candidates = [*getattr(sys.modules.get(model.__module__), "__dict__", {}).values()]
        candidates = [candidate for candidate in candidates if candidate is not base]
    classes = {cls for cls in candidates if isinstance(cls, type) and issubclass(cls, base)}
    return classes.pop() if len(classes) == 1 else None


def read_fields(scenario_class: Any, default_scenario: Any) -> dict[str, Parameter]:
    """Return the fields of `scenario_class`, with the values in `default_scenario` if it is not None."""
    base = get_scenario_base()
    subclasses = [cls for cls in reversed(scenario_class.__mro__) if cls not in base.__mro__]
    annotations = {name: value for cls in subclasses for name, value in read_annotations(cls).items()}
    defaults = dict.fromkeys(annotations, Parameter.empty)
    for cls in subclasses:
        # Methods and properties are descriptors.
        defaults |= {name: value for name, value in vars(cls).items() if not hasattr(value, "__get__")}
    instance_values = {} if default_scenario is None else vars(default_scenario)
    if scenario_class.__init__ is base.__init__:
        defaults |= instance_values
    else:
        # Other instance attributes are derived by the constructor.
        keywords = read_parameters(scenario_class)
        if not any(keyword.kind is Parameter.VAR_KEYWORD for keyword in keywords.values()):
            defaults = {}
        for name, keyword in keywords.items():
            if keyword.kind in (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY):
                defaults[name], annotations[name] = keyword.default, keyword.annotation
    return {
        name: Parameter(
            name,
            Parameter.KEYWORD_ONLY,
            default=instance_values.get(name, default),
            annotation=annotations.get(name, Parameter.empty),
        )
        for name, default in defaults.items()
        if not name.startswith("_") and name != "rng"
    }


def create_scenario(scenario_class: type, values: Mapping[str, Any], seed: int) -> Any:
    """Return a scenario with `values` as its fields, and `seed` as its `rng` and as any field `seed`."""
    keywords, values = (
        read_parameters(scenario_class),
        {**values, **({"seed": seed} if "seed" in values else {})},
    )
    if any(name == "rng" or keywords[name].kind is Parameter.VAR_KEYWORD for name in keywords):
        return scenario_class(**values, rng=seed)
    return copy_with_seed(scenario_class(**values), seed)


def copy_with_seed(scenario: Any, seed: int) -> Any:
    """Return a copy, because a module may share one scenario between runs."""
    seeded_scenario = copy.copy(scenario)
    vars(seeded_scenario)["rng"] = seed
    return seeded_scenario
