"""Walks from triangle to triangle, along which each step reads one vertex and writes one.

A walker stands on an edge `(start, end)` with the triangle `(start, end, behind)` at its back. A
step brings in the vertex `ahead` on the other side, retires `behind`, and moves to the edge
`(start, ahead)` or `(ahead, end)`. Three steps that do no work take it to any other edge.
"""

from dataclasses import dataclass

import numpy as np

_JUMP = 3


@dataclass(frozen=True, kw_only=True, eq=False)
class Walks:
    """The steps of all walkers: first every walker's first step, then the second, and so on."""

    vertices: np.ndarray
    """Start, end, behind and ahead (S, 4); -1 where a walker holds nothing."""
    keeps_start: np.ndarray
    """Whether the step moves to `(start, ahead)`, (S,)."""
    works: np.ndarray
    """Whether the step is the one that is responsible for its triangle or hinge, (S,)."""


def plan_walks(sides: np.ndarray, twins: np.ndarray, jobs: np.ndarray, walkers: int) -> Walks:
    """Walks of equal length that do every job once.

    Args:
        sides: start, end and opposite vertex of each triangle's sides (3 F, 3).
        twins: the same edge as a side of the neighbouring triangle, or -1, (3 F,).
        jobs: the job that is done by crossing each side, (3 F,).
    """
    route = np.array(_route(twins.tolist(), jobs.tolist()))
    onward = np.append(route[1:] // 3 == twins[route[:-1]] // 3, False)
    # Cut where the walkers get equally many steps, jumps included.
    arrives = np.roll(~onward, 1)
    cost = np.cumsum(1 + _JUMP * arrives)
    walker = (cost - 1) * walkers // cost[-1]
    arrives |= np.diff(walker, prepend=-1) > 0
    ends = np.cumsum(1 + _JUMP * arrives)
    step = ends - 1 - (ends - 1 - _JUMP)[np.searchsorted(walker, walker)]

    shape = (step.max() + 1 + _JUMP, walkers)
    ahead, keeps_start, works = np.full(shape, -1), np.ones(shape, bool), np.zeros(shape, bool)
    ahead[step, walker] = sides[twins[route], 2]
    keeps_start[step, walker] = np.roll(sides[route, 0], -1) == sides[route, 0]
    first_visits = np.unique(jobs[route], return_index=True)[1]
    works[step[first_visits], walker[first_visits]] = True
    for back, corner in ((3, 0), (2, 2), (1, 1)):
        ahead[step[arrives] - back, walker[arrives]] = sides[route[arrives], corner]
    keeps_start[step[arrives] - _JUMP, walker[arrives]] = False
    last = np.flatnonzero(np.diff(walker, append=walkers))
    keeps_start[step[last] + 1, walker[last]] = False

    vertices = np.empty((*shape, 4), int)
    start = end = behind = np.full(walkers, -1)
    for index, (new, keeps) in enumerate(zip(ahead, keeps_start, strict=True)):
        vertices[index] = np.array([start, end, behind, new]).T
        start, end, behind = np.where(keeps, (start, new, end), (new, end, start))
    return Walks(
        vertices=vertices.reshape(-1, 4), keeps_start=keeps_start.ravel(), works=works.ravel()
    )


def _route(twins: list[int], jobs: list[int]) -> list[int]:
    """The sides to cross: on to an open job while one is near, else to the next one in order."""
    exits = [
        [
            side
            for side in range(twin - twin % 3, twin - twin % 3 + 3)
            if side != twin and twins[side] >= 0
        ]
        if twin >= 0
        else []
        for twin in twins
    ]
    done = [False] * (max(jobs) + 1)
    route = []

    def open_exits(side: int) -> int:
        return sum([not done[jobs[onward]] for onward in exits[side]])

    for side, twin in enumerate(twins):
        paths = [[side]] if twin >= 0 and not done[jobs[side]] else []
        while paths:
            # Jobs with one way on come first, as they are the next to be cut off.
            path = (
                paths[0]
                if len(paths) == 1
                else min(paths, key=lambda path: open_exits(path[-1]) or 1.5)
            )
            route += path
            done[jobs[path[-1]]] = True
            near = [[onward] for onward in exits[path[-1]]]
            for _ in range(_JUMP):
                paths = [path for path in near if not done[jobs[path[-1]]]]
                if paths:
                    break
                near = [[*path, onward] for path in near for onward in exits[path[-1]]]
    return route
