"""The garments, hangers and materials that episodes draw from."""

import colorsys
import hashlib
import logging
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from assets.errors import InputError, require_choice
from assets.fabric import Fabric, sample_fabric
from assets.garment import Garment
from assets.hanger import Hanger
from assets.procedural.garments import garment_split, make_garment
from assets.procedural.hangers import hanger_kind, hanger_split, make_hanger
from sim.physics.mesh import ClothMesh
from sim.physics.timing import choose_timing
from sim.physics.world import Friction
from sim.scene_config import SceneConfig
from sim.task.collar import NOMINAL, turned

_HANGERS = 64
_CLOTH_FRICTION, _TABLE_FRICTION = (0.5, 0.8), (0.7, 1.0)
_KEPT_GARMENTS = 256
_WIDE_OFFSET, _WIDE_YAW = 0.1, np.radians(30)


@dataclass(frozen=True, kw_only=True, eq=False)
class Setup:
    """All that one episode's seed decides."""

    seed: int
    garment: Garment
    mesh: ClothMesh
    hanger: Hanger
    fabric: Fabric
    friction: Friction
    colour: tuple[float, float, float]
    wrinkled: bool
    collar: np.ndarray
    """Where the garment is laid out, as `sim.task.collar` has it, (3,)."""


class Wardrobe:
    """Numbers the garments of a scene from 0, and makes each when it is first needed."""

    def __init__(self, config: SceneConfig) -> None:
        self.config = config
        self._files: list[Path] = []
        self._procedural: list[int] = []
        self.garment = lru_cache(_KEPT_GARMENTS)(self._make_garment)
        self._load = lru_cache(_KEPT_GARMENTS)(self._load_garment)
        if config.garment_dir is None:
            numbers = range(config.garments)
            self._procedural = [at for at in numbers if config.split in ("all", garment_split(at))]
            if not self._procedural:
                raise InputError(
                    "The first test garment is the sixth: ask for at least 6 garments."
                )
        else:
            self._files = self._find_garments(config.garment_dir)
        if config.hanger is None:
            self._hangers = _procedural_hangers(config)
        else:
            from assets.importing.hangers import load_hanger

            self._hangers = [load_hanger(config.hanger)]
        first = self.draw(seed=0, number=0)
        choose_timing(first.mesh, first.fabric)  # Reports a bad edge length or fabric now.

    def __len__(self) -> int:
        return len(self._files or self._procedural)

    def fingerprints(self) -> dict[str, str]:
        """A hash of each of the user's meshes that the scene is made of."""
        files = {f"garment {path.name}": path for path in self._files}
        if self.config.hanger is not None:
            files["the hanger file"] = self.config.hanger
        return {role: hashlib.sha256(path.read_bytes()).hexdigest() for role, path in files.items()}

    def name(self, number: int) -> str:
        return self._files[number].stem if self._files else f"{self._procedural[number]}"

    def split(self, number: int) -> str:
        """`train` or `test`. Users' garments count as training garments."""
        return "train" if self._files else garment_split(self._procedural[number])

    def draw(self, seed: int, number: int | None = None) -> Setup:
        """An episode's setup, with garment `number` if one is named."""
        choices, fabrics, frictions, places = np.random.default_rng(seed).spawn(4)
        hanger, hue = self._hangers[choices.integers(len(self._hangers))], choices.uniform()
        number = int(choices.integers(len(self))) if number is None else number
        if not isinstance(number, int | np.integer) or not 0 <= number < len(self):
            raise InputError(f"No garment {number!r}: they are numbered 0 to {len(self) - 1}.")
        garment, mesh = self.garment(int(number))
        ranges = (_CLOTH_FRICTION, _TABLE_FRICTION, hanger.friction_range)
        cloth, table, body = (frictions.uniform(low, high) for low, high in ranges)
        return Setup(
            seed=int(seed),
            garment=garment,
            mesh=mesh,
            hanger=hanger,
            fabric=self.config.fabric(sample_fabric(fabrics)),
            friction=Friction(cloth=cloth, table=table, body=body),
            colour=colorsys.hsv_to_rgb(hue, 0.6, 0.75),
            wrinkled=self.config.start == "wide",
            collar=_wide_collar(places) if self.config.start == "wide" else NOMINAL,
        )

    def _find_garments(self, folder: Path) -> list[Path]:
        """Check every file now, and not hours into a run. Hangers may share the folder."""
        from assets.importing.garments import garment_files
        from assets.importing.hangers import load_hanger

        garments, refusals = [], []
        for path in garment_files(folder):
            try:
                self._load(path)
                garments.append(path)
            except InputError as refusal:
                refusals.append(refusal)
                try:
                    load_hanger(path)
                except InputError:
                    raise refusal from None
                logging.getLogger(__name__).warning("%s is a hanger, so it is not worn.", path)
        if not garments:
            raise refusals[0]
        return garments

    def _load_garment(self, path: Path) -> Garment:
        from assets.importing.garments import load_garment

        return load_garment(path, edge_length=self.config.edge_length)

    def _make_garment(self, number: int) -> tuple[Garment, ClothMesh]:
        if self._files:
            garment = self._load(self._files[number])
        else:
            garment = make_garment(self._procedural[number], edge_length=self.config.edge_length)
        return garment, ClothMesh(garment.vertices, garment.faces)


def _procedural_hangers(config: SceneConfig) -> list[Hanger]:
    numbers = range(_HANGERS)
    if config.hanger_kind is None:
        return [
            make_hanger(at) for at in numbers if config.hanger_split in ("all", hanger_split(at))
        ]
    hangers = [make_hanger(at) for at in numbers]
    kinds = [hanger_kind(hanger.name) for hanger in hangers]
    require_choice("hanger kind", config.hanger_kind, sorted(set(kinds)))
    return [each for each, kind in zip(hangers, kinds, strict=True) if kind == config.hanger_kind]


def _wide_collar(rng: np.random.Generator) -> np.ndarray:
    offset = turned((_WIDE_OFFSET * np.sqrt(rng.uniform()), 0.0), rng.uniform(0, 2 * np.pi))
    return NOMINAL + np.append(offset, rng.uniform(-_WIDE_YAW, _WIDE_YAW))
