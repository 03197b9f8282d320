"""What all settings classes share."""

from dataclasses import fields
from typing import Any

import msgspec

from pcvpc_core.errors import InputError


def check_types(settings: Any) -> None:
    """Brings each field of a frozen dataclass to its declared type (lists become tuples), or refuses it."""
    for field in fields(settings):
        value = getattr(settings, field.name)
        try:
            plain = msgspec.to_builtins(value, enc_hook=_from_numpy)
            object.__setattr__(settings, field.name, msgspec.convert(plain, field.type))
        except (msgspec.ValidationError, TypeError) as error:
            allowed = getattr(field.type, "__args__", ())
            named = allowed and all(isinstance(choice, str) for choice in allowed)
            remedy = f"Choose from {', '.join(allowed)}." if named else f"{error}."
            raise InputError(f"The setting {field.name} cannot be {value!r}. {remedy}") from None


def _from_numpy(value: Any) -> Any:
    if isinstance(value, range):
        return list(value)
    if not hasattr(value, "tolist"):
        raise TypeError(f"A {type(value).__name__} is not understood")
    return value.tolist()
