"""Range checks for the shapes and seeds that procedural assets are made from."""

from collections.abc import Mapping

from assets.errors import InputError


def check_limits(shape: object, limits: Mapping[str, tuple[float, float]]) -> None:
    """Refuse a shape with a field outside its closed range, or NaN."""
    for field, (low, high) in limits.items():
        value = getattr(shape, field)
        if not low <= value <= high:
            raise InputError(
                f"{type(shape).__name__}.{field} is {value}. Use a value from {low} to {high} "
                "(lengths are in metres, angles in radians)."
            )


def check_not_negative(**counts: int) -> None:
    """Refuse a negative index or seed."""
    for name, value in counts.items():
        if value < 0:
            raise InputError(f"The {name} is {value}. Use a whole number from 0 up.")
