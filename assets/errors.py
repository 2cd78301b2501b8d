"""The error that users' input raises."""

from collections.abc import Collection


class InputError(ValueError):
    """A file or setting cannot be used. Commands print the message without a traceback."""


def require_at_least(config: object, **lowest: int) -> None:
    """Refuse the first of these settings that is below its lowest value. None is not."""
    for name, low in lowest.items():
        if (value := getattr(config, name)) is not None and value < low:
            raise InputError(f"{name} must be at least {low}, got {value}.")


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if value not in list(choices):
        raise InputError(f"No {name} {value!r}. Choose from: {', '.join(choices)}.")
