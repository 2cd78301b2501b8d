"""Tell a file's unit of length from the size of what it holds."""

import logging

from assets.errors import InputError

logger = logging.getLogger(__name__)

_METRES_PER_UNIT = {"metres": 1.0, "inches": 0.0254, "centimetres": 0.01, "millimetres": 0.001}


def metres_per_unit(size: float, ranges: dict[str, tuple[float, float]], what: str) -> float:
    """The unit in which `size` is plausible [m].

    Args:
        size: A length in the file's unit.
        ranges: For each unit, the values of `size` that mean that unit. They do not overlap.
        what: Describes the size to the user, such as "It is 38 units wide".
    """
    for unit, (low, high) in ranges.items():
        if low <= size <= high:
            if unit != "metres":
                # A very small thing in centimetres also reads as inches, so that is louder.
                level = logging.WARNING if unit == "inches" else logging.INFO
                logger.log(level, "%s, so its unit is taken to be %s.", what, unit)
            return _METRES_PER_UNIT[unit]
    raise InputError(
        f"{what}, which does not tell whether it is in {', '.join(ranges)} or none of these. "
        "Scale it to its true size in metres."
    )
