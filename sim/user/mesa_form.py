"""Inside a worker: a Mesa model class, built and stepped as it is."""

import inspect
import warnings
from functools import wraps
from typing import Any

import mesa

from ..contract import Parameters
from ..inputs import TrackerError
from . import mesa_scenarios
from .annotations import read_parameters
from .forms import Form, Outcome, Run, is_number, numbers
from .generators import small_seed
from .signature import Signature

_STEPS = 1000  # as in Mesa's batch_run
_SUPPLIED = ("seed", "rng", "simulator")


class _ConstructionStopped(BaseException):
    """Raised by `mesa.Model.__init__` during a probe, with the scenario that it received."""


class MesaClass(Form):
    kind = "Mesa model"
    steps_parameter = "steps"

    def __init__(self, model: type) -> None:
        self._class, self._takes = model, _arguments(model)
        self._seed, self._is_probing = 0, False
        self._patch_base_constructor()
        self._scenario_class = self._find_scenario_class()
        self._scenario_fields: dict[str, inspect.Parameter] = {}
        if self._scenario_class:
            del self._takes["scenario"]
            self._scenario_fields = mesa_scenarios.read_fields(self._scenario_class, self._probe_scenario({}))
        self.signature = Signature.of((self._scenario_fields | self._takes).values(), _SUPPLIED)
        self.signature.add("steps", _STEPS)

    def _patch_base_constructor(self) -> None:
        """Seed every model. Many pass no seed on, and Mesa would then take one from the system."""
        original = mesa.Model.__init__

        @wraps(original)
        def initialize_model(model: Any, *arguments: Any, **keywords: Any) -> None:
            scenario = keywords.get("scenario")
            if self._is_probing:
                raise _ConstructionStopped(scenario)
            # Mesa 3.5 deprecates `seed`, and rejects it beside a seeded scenario. An integer `rng` is equal.
            if type(keywords.get("seed")) is int and keywords.get("rng") is None:
                keywords["rng"] = keywords.pop("seed")
            if keywords.get("seed") is None and keywords.get("rng") is None:
                if not isinstance(scenario, mesa_scenarios.get_scenario_base()):
                    keywords["rng"] = self._seed
                elif scenario.rng is None:
                    keywords["scenario"] = mesa_scenarios.copy_with_seed(scenario, self._seed)
            original(model, *arguments, **keywords)

        mesa.Model.__init__ = initialize_model

    def _find_scenario_class(self) -> type | None:
        """Return None if the constructor has no `scenario`, or if that is an ordinary parameter."""
        if "scenario" not in self._takes:
            return None
        default_scenario = self._probe_scenario({})
        if isinstance(default_scenario, mesa_scenarios.get_scenario_base()):
            return type(default_scenario)
        return mesa_scenarios.find_declared_class(self._class, self._takes["scenario"])

    def _probe_scenario(self, arguments: Parameters) -> Any:
        """Return the scenario that the model uses when it is given none, or None if it has no default.

        A constructor usually creates it in its body, so the constructor runs up to `mesa.Model.__init__`.
        """
        required = [name for name, keyword in self._takes.items() if keyword.default is keyword.empty]
        self._is_probing = True
        try:
            self._class(**{**dict.fromkeys(required), **arguments})
        except _ConstructionStopped as stop:
            return stop.args[0]
        except Exception:  # it needs a scenario, or a value in place of None
            pass
        finally:
            self._is_probing = False
        return None

    def _create_scenario(self, scenario_class: type, values: Parameters, arguments: Parameters) -> Any:
        """Return the scenario for a run whose parameters are `values`, of which `arguments` are keywords."""
        fields = {name: values.get(name, field.default) for name, field in self._scenario_fields.items()}
        default_scenario = self._probe_scenario(arguments)
        for name in sorted(fields.keys() & self.signature.defaults.keys() - self._takes.keys()):
            default = self._scenario_fields[name].default
            derived = getattr(default_scenario, name, default)
            if derived != default == fields[name]:
                raise TrackerError(
                    f"The constructor derives the scenario field {name}={derived!r} from its arguments, "
                    f"but the run has {name}={default!r}. Set or vary {name} itself."
                )
        return mesa_scenarios.create_scenario(scenario_class, fields, self._seed)

    def run(self, run: Run) -> Outcome:
        values, self._seed = self.signature.arguments(run.parameters), small_seed(run.seed)
        limit, arguments = values["steps"], {name: values[name] for name in values if name in self._takes}
        if self._scenario_class:
            arguments["scenario"] = self._create_scenario(self._scenario_class, values, arguments)
        for name in [each for each in ("seed", "rng") if each in self._takes][:1]:
            arguments[name] = self._seed
        if "simulator" in self._takes:
            from mesa.experimental.devs import ABMSimulator

            with warnings.catch_warnings(action="ignore", category=FutureWarning):  # deprecated in Mesa 3.5
                arguments["simulator"] = ABMSimulator()
        model, steps = self._class(**arguments), 0
        collector = _collector(model)
        [first, *_] = collector.model_vars.values()
        collected = len(first)
        while getattr(model, "running", True) and steps < limit:
            # A simulator steps the model itself, and also fires the events that it scheduled.
            arguments["simulator"].run_for(1) if "simulator" in arguments else model.step()
            steps += 1
        if len(first) == collected:
            collector.collect(model)
        last = {name: values[-1] for name, values in collector.model_vars.items()}
        return Outcome(numbers({name: last[name] for name in last if is_number(last[name])} or last), steps)


def _arguments(model: type) -> dict[str, inspect.Parameter]:
    """With those that it passes on to a model that it extends. Mesa's own would swallow a misspelt name."""
    found: dict[str, inspect.Parameter] = {}
    lineage = model.__mro__[: model.__mro__.index(mesa.Model)]
    for depth, constructor in enumerate(
        vars(each)["__init__"] for each in lineage if "__init__" in vars(each)
    ):
        _, *own = read_parameters(constructor).values()
        named = [each for each in own if each.kind is not each.VAR_KEYWORD]
        for each in named:
            # An inherited default may be overridden on the way, so it is not taken for granted.
            annotation = each.annotation if each.name == "scenario" else type(each.default)
            unknown = each.replace(default=..., annotation=annotation)
            found.setdefault(each.name, unknown if depth else each)
        if len(named) == len(own):
            break
    return found


def _collector(model: Any) -> Any:
    for each in [getattr(model, "datacollector", None), *vars(model).values()]:
        if isinstance(each, mesa.DataCollector) and each.model_reporters:
            return each
    raise TrackerError("The model has no DataCollector with model reporters, which would be its outputs.")
