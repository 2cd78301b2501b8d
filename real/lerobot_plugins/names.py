"""LeRobot's names for the entries of a cell's vectors, which `learning.dataset import` reads."""

from assets import so101, ur5e
from real.cell_file import CellFile
from real.tasks import Layout
from sim.task.air_task import SENSORS


def joint_names(cell: CellFile) -> dict[str, tuple[str, ...]]:
    """For each device of `state`. With two arms, they start with the device's own name."""
    grippers, several = Layout(cell).openings, len(cell.state) > 2
    names: dict[str, tuple[str, ...]] = {}
    for device in cell.state:
        if device in grippers:
            names[device] = (device if several else "gripper",)
        else:
            joints = so101.JOINT_NAMES if cell.devices[device].kind == "so101" else ur5e.JOINT_NAMES
            names[device] = tuple(f"{device}_{joint}" if several else joint for joint in joints)
    return names


def position_keys(cell: CellFile) -> dict[str, list[str]]:
    return {device: [f"{name}.pos" for name in each] for device, each in joint_names(cell).items()}


def channel_keys(cell: CellFile, observation: str) -> list[str]:
    """Of an observation that is a vector, such as `elbow_flex.current` or `force.x`."""
    device, channel = cell.source(observation)
    if entries := {"infrared": SENSORS, "force": "xyz"}.get(channel):
        return [f"{observation}.{entry}" for entry in entries]
    return [f"{joint}.{observation}" for joint in joint_names(cell).get(device, ())]
