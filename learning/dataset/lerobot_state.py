"""Takes LeRobot's state vector apart into joints and channels, and converts its units."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from assets import so101
from assets.errors import InputError

_CHANNELS = dict.fromkeys(("", "pos", "position"), "state") | {
    "cur": "current",
    "temp": "temperature",
    "volt": "voltage",
}
"""Our name for a word of an entry's name. The motor-current study's data has the short ones."""


def joint_name(name: str) -> str:
    return name.removeprefix("main_").removesuffix(".pos")


def split_state(
    size: int, names: Sequence[str], joints: Sequence[str], channels: Sequence[str]
) -> dict[str, dict[int, str]]:
    """For `state` and each channel, the places of its entries in the vector, with their names.

    Args:
        names: Of the vector's `size` entries, or none.
        joints: The action's entries, whose order the parts follow.
        channels: Parts such as `current=6:12`. Without any, the names decide.
    """
    entries = [_parse(joint_name(name), joints) for name in names] or [("state", "")] * size
    if channels:
        entries = [("state", name) for _, name in entries]
    for text in channels:
        part = re.fullmatch(r"(\w+)=(\d+):(\d+)", text)
        if not part or not int(part[2]) < int(part[3]) <= size:
            raise InputError(f"{text!r} is no part of a state of {size}. Write, say, current=6:12.")
        for place in range(int(part[2]), int(part[3])):
            if entries[place][0] != "state":
                raise InputError(f"Entry {place} of the state is in two channels. Give it to one.")
            entries[place] = part[1], entries[place][1]
    parts: dict[str, dict[int, str]] = defaultdict(dict)
    for place, (channel, name) in enumerate(entries):
        parts[channel][place] = name
    for channel, part_names in parts.items():
        if sorted(part_names.values()) == sorted(joints):
            parts[channel] = dict(sorted(part_names.items(), key=lambda at: joints.index(at[1])))
    return dict(parts)


def is_so101(joints: Sequence[str]) -> bool:
    """One arm or two. The SO-100 has the same joints."""
    return all(any(joint.endswith(name) for joint in joints) for name in so101.JOINT_NAMES)


def to_radians(
    values: np.ndarray, joints: Sequence[str], zero_offsets: Sequence[float] | None = None
) -> np.ndarray:
    """Of degrees (steps, joints). A gripper is not in degrees, and only an SO-101's is known.

    `zero_offsets` [deg] are added to an SO-101's other joints.
    """
    converted = np.deg2rad(values)
    for joint, offset in zip(so101.JOINT_NAMES, zero_offsets or (), strict=False):
        converted[:, joints.index(joint)] += np.deg2rad(offset)
    for place, joint in enumerate(joints):
        if "gripper" in joint:
            span = so101.LOWER_LIMITS[-1], so101.UPPER_LIMITS[-1]
            opening = span[0] + values[:, place] / 100 * (span[1] - span[0])
            converted[:, place] = opening if is_so101(joints) else values[:, place]
    return converted


def _parse(name: str, joints: Sequence[str]) -> tuple[str, str]:
    """The channel and the entry of `elbow`, `elbow.current`, `current_elbow` or `infrared.0`."""
    for joint in sorted(joints, key=len, reverse=True):
        if joint in name:
            channel = name.replace(joint, "").strip("._").lower().removeprefix("present_")
            return _CHANNELS.get(channel, channel), joint
    channel, dot, entry = name.partition(".")
    return (channel, entry) if dot else ("state", name)
