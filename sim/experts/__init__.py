"""Scripted policies for `HangerInsert-v0`. The heuristic reads the mesh, so it runs only here."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Literal

import numpy as np

from assets.errors import require_choice
from sim.experts import improved, paper
from sim.experts.survey import Generators, Survey
from sim.task.actions import points_to_action
from sim.task.collar import to_table
from sim.task.primitives import PRIMITIVES

if TYPE_CHECKING:
    from sim.table.cell import SimulatedWorkcell

type Observations = Mapping[str, np.ndarray]
type Policy = Callable[["SimulatedWorkcell", Observations, np.ndarray, Generators], np.ndarray]
"""Gives actions (n, 4) for some envs of a cell, from their observations and generators."""

ScriptedName = Literal["heuristic", "fixed", "random"]

_EXPERTS = {"improved": improved, "paper": paper}


def scripted_policy(name: ScriptedName, mistakes: float = 0.0) -> Policy:
    policies: dict[str, Policy] = {
        "heuristic": partial(heuristic_actions, mistakes=mistakes),
        "fixed": fixed_actions,
        "random": random_actions,
    }
    require_choice("scripted policy", name, policies)
    return policies[name]


def random_actions(
    cell: SimulatedWorkcell, observations: Observations, envs: np.ndarray, generators: Generators
) -> np.ndarray:
    """Points drawn uniformly from the action boxes."""
    boxes = PRIMITIVES[cell.config.primitives].boxes[observations["stage"]]
    points = [rng.uniform(box[:, 0], box[:, 1]) for rng, box in zip(generators, boxes, strict=True)]
    return points_to_action(to_table(points, observations["collar"]))


def fixed_actions(
    cell: SimulatedWorkcell, observations: Observations, envs: np.ndarray, generators: Generators
) -> np.ndarray:
    """The same points every time, in the collar's frame."""
    points = _EXPERTS[cell.config.primitives].FIXED_POINTS[observations["stage"]]
    return points_to_action(to_table(points, observations["collar"]))


def heuristic_actions(
    cell: SimulatedWorkcell,
    observations: Observations,
    envs: np.ndarray,
    generators: Generators,
    mistakes: float = 0.0,
) -> np.ndarray:
    """Points chosen from the mesh, each wrong on purpose with the probability `mistakes`."""
    expert, points = _EXPERTS[cell.config.primitives], np.zeros((len(envs), 2, 2))
    for stage, choose in enumerate((expert.press_and_lift, expert.drag_and_rotate)):
        if len(rows := np.flatnonzero(observations["stage"] == stage)):
            collars = observations["collar"][rows].astype(float)
            survey = Survey(cell, envs[rows], collars, [generators[row] for row in rows.tolist()])
            points[rows] = to_table(choose(survey, mistakes), collars)
    return points_to_action(points)
