"""The TOML file in which a lab describes its cell. docs/hardware.md lists its keys."""

import difflib
import hashlib
import pkgutil
import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints, ValidationError

from assets.errors import InputError
from real.device import DeviceSection
from real.perception.settings import PerceptionSection
from real.safety import SafetySection
from real.settings import CellPath, Section
from sim.task.atomic import write_atomically

EXAMPLES = Path(__file__).parent / "cells"
KINDS = {
    "ur5e": "real.drivers.ur5e:Ur5eSection",
    "schunk-egk40": "real.drivers.schunk:SchunkSection",
    "robotiq-2f85": "real.drivers.robotiq:RobotiqSection",
    "so101": "real.drivers.so101_follower:So101Section",
    "so101-leader": "real.drivers.so101:So101LeaderSection",
    "gello": "real.drivers.gello:GelloSection",
    "hanger": "real.drivers.hanger:HangerSection",
    "realsense": "real.drivers.realsense:RealSenseSection",
    "zed": "real.drivers.zed:ZedSection",
    "usb-camera": "real.drivers.usb_camera:UsbCameraSection",
}
_TYPING_ADVICE = {
    "[\u2018-\u201e]": 'Use straight quotes (").',
    "\N{NO-BREAK SPACE}": "Type its spaces again, as one is a no-break space.",
    r"\\": "Write paths with /.",
    r"= *[-+\d.]": 'Put a quantity, an address or a serial number in quotes, as in "0.5 m".',
}

type EnvId = Literal[
    "HangerInsert-v0", "HangerInsertControl-v0", "HangerInsertAir-v0", "PegInsert-v0"
]

_Name = Annotated[str, StringConstraints(pattern=r"^[\w-]+$")]
_Source = Annotated[str, StringConstraints(pattern=r"^[\w-]+\.\w+$")]


class _TopLevel(Section):
    format_version: Literal[1] = 1
    env: EnvId
    state: tuple[str, ...]
    hanger: CellPath | None = None
    observations: dict[str, _Source] = Field(default_factory=dict)
    devices: dict[_Name, dict[str, Any]]
    safety: dict[str, Any] = Field(default_factory=dict)
    perception: dict[str, Any] = Field(default_factory=dict)
    simulation: dict[str, Any] = Field(default_factory=dict)


@dataclass(frozen=True, kw_only=True, eq=False)
class CellFile:
    path: Path
    env: str
    devices: Mapping[str, DeviceSection]
    state: tuple[str, ...]
    """The devices whose positions make the observation `state`, and that actions move."""
    observations: Mapping[str, str]
    """Where each other observation comes from, as `device.channel`."""
    safety: SafetySection
    perception: PerceptionSection
    simulation: Mapping[str, Any]
    """Keywords of `gym.make`, for the scene behind the emulators."""
    hanger: Path | None = None
    """A mesh of the hanger, for the table's primitives."""

    @property
    def calibration_path(self) -> Path:
        return self.path.with_suffix(".calibration.json")

    @property
    def is_example(self) -> bool:
        return self.path.resolve().parent == EXAMPLES.resolve()

    def copy_to(self, run: Path) -> None:
        """Keep it and its calibration in a run folder, beside those of earlier sittings."""
        paths = [path for path in (self.path, self.calibration_path) if path.exists()]
        contents = {path.name: path.read_bytes() for path in paths}
        folder = run / "cells" / hashlib.sha256(b"".join(contents.values())).hexdigest()[:8]
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in contents.items():
            with write_atomically(folder / name) as file:
                file.write(content)

    def source(self, observation: str) -> tuple[str, str]:
        """The device and the channel that an observation comes from."""
        if observation not in self.observations:
            raise InputError(
                f'{self.path}: add {observation} = "<device>.<channel>" under [observations].'
            )
        device, channel = self.observations[observation].split(".")
        return device, channel


def load_cell(name: str | Path) -> CellFile:
    """Read a cell file, or one of the examples by its name. It connects to nothing."""
    examples = {path.stem: path for path in sorted(EXAMPLES.glob("*.toml"))}
    path = examples.get(str(name)) or Path(name).expanduser()
    try:
        content = tomllib.loads(text := path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(
            f"Cannot read the cell file {path}: {error.strerror}. The examples are "
            f"{', '.join(examples)}, in {EXAMPLES}."
        ) from error
    except UnicodeError as error:
        raise InputError(f"{path} is not in UTF-8, which TOML must be. Save it so.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not TOML: {error}. {_about_the_line(text, error)}") from error

    top = _parse(_TopLevel, content, path, "")
    cell = CellFile(
        path=path,
        env=top.env,
        devices={name: _device(table, path, name) for name, table in top.devices.items()},
        state=top.state,
        observations=top.observations,
        safety=_parse(SafetySection, top.safety, path, "safety."),
        perception=_parse(PerceptionSection, top.perception, path, "perception."),
        simulation=top.simulation,
        hanger=top.hanger,
    )
    sources = {f"observations.{key}": cell.source(key)[0] for key in cell.observations}
    for name, section in cell.devices.items():
        if (arm := getattr(section, "mounted_on", None)) is not None:
            sources[f"devices.{name}.mounted_on"] = arm
    for key, device in [*(("state", device) for device in cell.state), *sources.items()]:
        if device not in cell.devices:
            raise InputError(f"{path}: {key} names no device: {_unknown(device, cell.devices)}")
    for key in cell.observations:  # It alone is optional, so a slip would leave it unrecorded.
        if cell.source(key)[1] == "infrared" != key:
            raise InputError(f"{path}: observations.{key} must be called infrared.")
    if len(set(cell.state)) < len(cell.state):
        raise InputError(f"{path}: state names a device twice.")
    return cell


def _about_the_line(text: str, error: Exception) -> str:
    place = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1 if place else -1].strip()
    advice = [fix for sign, fix in _TYPING_ADVICE.items() if re.search(sign, line)]
    return " ".join([*advice[:1], f"The line is: {line}"])


def _device(table: dict[str, Any], path: Path, name: str) -> DeviceSection:
    if "kind" not in table:
        raise InputError(f"{path}: devices.{name}.kind is missing. It has: {', '.join(table)}.")
    if (kind := str(table["kind"]).lower()) not in KINDS:
        raise InputError(f"{path}: devices.{name}.kind is unknown: {_unknown(kind, KINDS)}")
    model = pkgutil.resolve_name(KINDS[kind])
    return _parse(model, table | {"kind": kind}, path, f"devices.{name}.")


def _parse[S: Section](model: type[S], table: dict[str, Any], path: Path, prefix: str) -> S:
    if misspelt := [key for key in table if key not in model.model_fields]:
        hint = _unknown(misspelt[0], model.model_fields)
        raise InputError(f"{path}: {prefix}{misspelt[0]} is not a key: {hint}")
    try:
        return model.model_validate(table, context={"folder": path.parent})
    except ValidationError as errors:
        error = errors.errors()[0]
        key = (prefix + ".".join(map(str, error["loc"]))).rstrip(".")
        if error["type"] == "missing":
            raise InputError(f"{path}: {key} is missing.") from None
        cause = error["msg"].removeprefix("Value error, ").rstrip(".")
        if error["type"].startswith(("less_than", "greater_than")):
            cause += " (in SI units, where it has one)"
        elif error["type"] == "string_type":
            cause = "write it in quotes"
        value = f" = {table[str(error['loc'][0])]!r}" if len(error["loc"]) == 1 else ""
        raise InputError(f"{path}: {key}{value}: {cause}.") from None


def _unknown(word: str, choices: Iterable[str]) -> str:
    nearest = difflib.get_close_matches(word.lower(), list(choices), n=1)
    guess = f" Did you mean {nearest[0]}?" if nearest else ""
    return f"{word!r} is none of {', '.join(choices)}.{guess}"
