"""Finds the order, polarity and levels of the hanger's sensors, as each is covered in turn."""

import numpy as np

from assets.errors import InputError
from real.calibrating.sitting import Measured, Sitting
from real.drivers.hanger import SMALLEST_RESPONSE, HangerCalibration, HangerSection
from sim.task.air_task import SENSORS


def calibrate_hanger(sitting: Sitting, name: str | None) -> Measured:
    name, _ = sitting.choose(HangerSection, name, "--name")
    order: list[int] = []
    covered = []
    with sitting.open(name, calibrated=False) as hanger:
        sitting.ask("Hold the hanger where episodes start, with nothing near it.", "cover", name)
        bare = np.median(sitting.samples(hanger, "bytes"), axis=0)
        for number, sensor in enumerate(SENSORS):
            leg, place = sensor.split("_")
            request = f"Cover only the {place} sensor of the leg that goes in {leg}, with cloth."
            sitting.ask(request, "cover", name, number)
            levels = np.median(sitting.samples(hanger, "bytes"), axis=0)
            order.append(_responding(sensor, abs(levels - bare), order))
            covered.append(levels[order[-1]])
    calibration = HangerCalibration(
        order=tuple(order), bare=tuple(bare[order]), covered=tuple(covered)
    )
    findings = {"order": order, "bare": bare[order], "covered": covered}
    return Measured(name, calibration.model_dump(), findings)


def _responding(sensor: str, changes: np.ndarray, taken: list[int]) -> int:
    second, first = np.argsort(changes)[-2:].tolist()
    for wrong, cause in (
        (changes[first] < SMALLEST_RESPONSE, "no byte changed. Clean it, and use a pale cloth"),
        (changes[second] > changes[first] / 2, "two bytes changed. Keep the others clear"),
        (first in taken, "an earlier sensor's byte changed. Cover each once"),
    ):
        if wrong:
            raise InputError(f"When {sensor} was covered, {cause}. Nothing was saved.")
    return first
