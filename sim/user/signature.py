"""A user's parameters: the keyword arguments of a function or a class."""

import ast
import inspect
import math
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import partial
from pathlib import Path, PurePath
from types import NoneType, UnionType
from typing import Any, get_args

import numpy as np

from ..contract import Parameters
from ..inputs import TrackerError, choose

_WORDS = {"true": True, "false": False, "none": None}
_WANTED = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


@dataclass
class Signature:
    kinds: dict[str, type | None] = field(default_factory=dict)  # of every parameter, where known
    defaults: dict[str, Any] = field(default_factory=dict)  # those that JSON can hold
    required: set[str] = field(default_factory=set)
    declared: set[str] = field(default_factory=set)  # those whose kind is an annotation, not a guess
    members: dict[str, dict[str, str]] = field(default_factory=dict)  # each Enum's names and values
    takes_any: bool = False
    _builders: dict[str, Callable[[Any], Any]] = field(default_factory=dict)

    @classmethod
    def of(cls, arguments: Iterable[inspect.Parameter], supplied: Collection[str] = ()) -> Signature:
        found = cls()
        for each in arguments:
            name = each.name
            if each.kind is each.POSITIONAL_ONLY:
                raise TrackerError(f"The model takes {name} by position only. Let it take a keyword.")
            found.takes_any |= each.kind is each.VAR_KEYWORD
            if name in supplied or each.kind in (each.VAR_KEYWORD, each.VAR_POSITIONAL):
                continue
            found._learn(name, each.default, get_annotated_type(each.annotation))
        return found

    def _learn(self, name: str, default: Any, annotation: Any) -> None:
        if isinstance(default, np.generic):
            default = default.item()
        if default is inspect.Parameter.empty:
            self.required.add(name)
        elif _is_plain(default):
            self.defaults[name] = _plain(default, default)
        kind = annotation if annotation in _WANTED else type(default)
        self.kinds[name] = kind if kind in (*_WANTED, list, tuple, dict) else None
        if annotation in _WANTED:
            self.declared.add(name)
        # These are stored as text or lists, and rebuilt for each run.
        for each in filter(inspect.isclass, (annotation, type(default))):
            if issubclass(each, Enum):
                self.kinds[name], self._builders[name] = str, each.__getitem__
                self.members[name] = {one.name: str(one.value) for one in each}
                self.defaults.pop(name, None)
            elif issubclass(each, PurePath):
                self.kinds[name], self._builders[name] = str, Path
            elif each in (set, frozenset):
                self.kinds[name], self._builders[name] = list, each
            elif each is np.ndarray:
                is_whole = getattr(default, "dtype", np.dtype(float)).kind != "f"
                self.kinds[name], self._builders[name] = (
                    list,
                    partial(np.array, dtype=None if is_whole else float),
                )

    def for_parent(self) -> Signature:
        """Without the user's classes, whose code the parent lacks."""
        return replace(self, _builders={})

    def add(self, name: str, default: int) -> None:
        """A whole number of our own, unless the model has one by that name."""
        self.kinds[name], self.defaults[name] = int, self.defaults.get(name) or default
        self.required.discard(name)
        self.declared.add(name)

    def name(self, typed: str) -> str:
        try:
            return choose("parameter", typed, self.kinds)
        except TrackerError:
            if self.takes_any:
                return typed
            raise

    def resolve(self, given: Parameters) -> Parameters:
        values = self.defaults.copy()
        for typed, value in given.items():
            name = typed if typed in self.kinds else self.name(typed)
            values[name] = self._checked(name, value)
        if not values.keys() >= self.required:
            name = min(self.required - values.keys())
            raise TrackerError(f"Parameter {name} has no default. Give it one with --set {name}=VALUE.")
        return values

    def arguments(self, parameters: Parameters) -> dict[str, Any]:
        """What to call the model with. It gets a copy of each list, or else its own default, untouched."""
        found = {}
        for name, value in parameters.items():
            if isinstance(value, list | dict):
                if value == self.defaults.get(name):
                    continue
                value = _plain(
                    value, self.defaults.get(name), tuple if self.kinds.get(name) is tuple else list
                )
            found[name] = (
                self._builders[name](value) if name in self._builders and value is not None else value
            )
        return found

    def _checked(self, name: str, given: Any) -> Any:
        kind: Any = self.kinds.get(name)
        if name in self.members:
            by_value = {value: member for member, value in self.members[name].items()}
            text = given.name if isinstance(given, Enum) else by_value.get(str(given), str(given))
            return choose(name, text, self.members[name])
        if kind is type(given) and (kind is int or kind is str or (kind is float and math.isfinite(given))):
            return given
        given = str(given) if isinstance(given, PurePath) else given
        value = _from_text(given) if isinstance(given, str) and kind is not str else given
        if isinstance(value, np.generic | np.ndarray):
            value = value.tolist()
        if not _is_plain(value):
            raise TrackerError(
                f"Parameter {name} cannot be {given!r:.60}. Give a finite number, text, true or false, "
                "or a list of them."
            )
        value = _plain(value, 0.0 if kind is float else self.defaults.get(name))
        if kind in (list, tuple) and not isinstance(value, list | None):
            return [value]
        if kind is bool and value in (0, 1):
            return bool(value)
        # Many write `rate=1` for a real number.
        allowed = (int, float) if kind is int and name not in self.declared else (kind,)
        if kind in _WANTED and value is not None and type(value) not in allowed:
            wanted = _WANTED[allowed[-1] or kind]
            raise TrackerError(f"Parameter {name} cannot be {given!r:.60}. It must be {wanted}.")
        return value


def get_annotated_type(annotation: Any) -> Any:
    """The type in `int` or `int | None`, if the annotation names just one."""
    is_union = isinstance(annotation, UnionType)
    kinds = [each for each in get_args(annotation) if each is not NoneType] if is_union else [annotation]
    return kinds[0] if len(kinds) == 1 and inspect.isclass(kinds[0]) else None


def _from_text(text: str) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    try:
        return ast.literal_eval(text)
    except ValueError, SyntaxError, TypeError, RecursionError:
        return [_from_text(each.strip()) for each in text.split(",")] if "," in text else text


def _is_plain(value: Any) -> bool:
    if type(value) in (list, tuple):
        return all(map(_is_plain, value))
    if type(value) is dict:
        return all(type(key) is str and _is_plain(each) for key, each in value.items())
    return math.isfinite(value) if type(value) is float else type(value) in (bool, int, str, type(None))


def _plain(value: Any, example: Any, sequence: type = list) -> Any:
    """1 and 1.0 are one case, so the model must be given the same for both: whichever its default has."""
    if isinstance(value, list | tuple):
        examples = example if isinstance(example, list | tuple) and example else [example]
        return sequence(
            _plain(each, examples[min(at, len(examples) - 1)], sequence) for at, each in enumerate(value)
        )
    if isinstance(value, dict):
        by_key = example if isinstance(example, dict) else {}
        # The order of keys does not tell two cases apart either.
        keys = dict.fromkeys([*filter(value.__contains__, by_key), *sorted(value)])
        return {key: _plain(value[key], by_key.get(key)) for key in keys}
    if type(value) in (int, float):
        return float(value) if type(example) is float or value % 1 else int(value)
    return value
