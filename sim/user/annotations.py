"""Reads a user's annotations, which may name types that are imported only for a type checker."""

import inspect
from annotationlib import Format, ForwardRef, get_annotations
from collections.abc import Callable, Mapping
from typing import Any, TypeAliasType


def read_annotations(owner: Any) -> dict[str, Any]:
    """Return the annotations of a function or class, with a `ForwardRef` for each undefined name."""
    return get_annotations(owner, format=Format.FORWARDREF)


def read_parameters(target: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    """Return the parameters of `target`. String annotations are evaluated if all of them can be."""
    try:
        return inspect.signature(target, eval_str=True).parameters
    except NameError, AttributeError, TypeError:
        return inspect.signature(target, annotation_format=Format.FORWARDREF).parameters


def get_deferred_source(value: object) -> str | None:
    """Return the source text of a forward reference or the name of a `type` alias, or else None.

    Both hold the namespace that defined them, so only this text is hashed and sent to a worker.
    """
    if isinstance(value, ForwardRef):
        return value.__forward_arg__
    return value.__name__ if isinstance(value, TypeAliasType) else None
