"""The shirt and the hanger of each episode."""

from dataclasses import replace

from assets.fabric import Fabric
from assets.procedural.garments import GarmentShape, build_garment
from assets.procedural.hangers import HangerShape, build_hanger
from sim.air.scene import AirScene
from sim.physics.mesh import ClothMesh
from sim.physics.world import Friction
from sim.scene_config import SceneConfig
from sim.wardrobe import Setup, Wardrobe

_JERSEY = Fabric(density=0.18, stretch_stiffness=100.0, bending_stiffness=2e-5)
_T_SHIRT = GarmentShape(neck_width=0.18, opening_depth=0.075, sleeve_length=0.12)
_RED = (0.75, 0.22, 0.2)


class Outfits:
    """The study's one T-shirt and hanger, or the garments and hangers of the table tasks."""

    def __init__(self, scene: AirScene) -> None:
        self._scene = scene
        self.wardrobe = Wardrobe(
            SceneConfig(
                split=scene.split,
                garment_dir=scene.garment_dir,
                hanger=scene.hanger,
                edge_length=scene.edge_length,
                **vars(_JERSEY),
            )
        )
        self._shirt = build_garment(_T_SHIRT, "t-shirt", scene.edge_length)
        self._mesh = ClothMesh(self._shirt.vertices, self._shirt.faces)
        self._hanger = build_hanger(HangerShape(), "instrumented")

    def draw(self, seed: int) -> Setup:
        scene = self._scene
        if scene.variety == "many":
            return self.wardrobe.draw(seed)
        if scene.garment_dir is None:  # With no number, a garment would be made only to be dropped.
            setup = replace(self.wardrobe.draw(seed, 0), garment=self._shirt, mesh=self._mesh)
        else:
            setup = self.wardrobe.draw(seed)
        setup = replace(setup, friction=Friction(), colour=_RED)
        return replace(setup, hanger=self._hanger) if scene.hanger is None else setup
