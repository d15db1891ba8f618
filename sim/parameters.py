"""The base class for a model's parameters."""

import re
from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from .inputs import TrackerError, choose


class ParameterSet(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> Self:
        """Fill in defaults and convert text, or say what is wrong with the first bad value."""
        values = {choose("parameter", name, cls.model_fields): value for name, value in given.items()}
        for name, value in values.items():
            if isinstance(value, str) and value.lower() in ("none", "null"):
                values[name] = None
            if isinstance(value, bool) and cls.model_fields[name].annotation is not bool:
                raise TrackerError(f"Parameter {name} cannot be {value}: it is not a switch. Give a value.")
        try:
            return cls(**values)
        except ValidationError as error:
            problem = error.errors()[0]
            remedy = re.sub(r"^\w+ should| after validation", "", problem["msg"])
            cause = f"Parameter {problem['loc'][0]} cannot be {problem['input']!r:.60}."
            raise TrackerError(f"{cause} It must{remedy}.") from None
