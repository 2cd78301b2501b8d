"""The simulated `Workcell`, and the privileged state that only experts and labels may read."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from assets.errors import InputError, require_choice
from assets.hanger import Hanger
from sim.mirror import SOLVER_VERSION, SceneMirror, fault_causes
from sim.physics.simulator import Simulator
from sim.physics.timing import TICK
from sim.physics.world import Body, World
from sim.sensors.layers import layers
from sim.sensors.pictures import DepthImages, render_colour, render_depth
from sim.sensors.rays import coverage
from sim.sensors.reprojection import TopDownImages, observe
from sim.sensors.scene import Scene
from sim.shapes import Shapes, finger_capsules, hanging_shapes
from sim.table.arms import SimulatedArms
from sim.table.labels import judge, keypoints
from sim.table.lying_hanger import HeldHanger, lying_pose, take
from sim.table.settling import Settler
from sim.table.starts import AIR_DRAG
from sim.task.arm_hands import ArmHands
from sim.task.arm_pair import HOME, UR5E_PAIR
from sim.task.camera import Camera, CameraNoise, head_camera, look_at
from sim.task.collar import NOMINAL
from sim.task.hanger_grasp import hanger_points
from sim.task.workcell import HANGER_HOME, Hand, Move, Verdict
from sim.wardrobe import Setup, Wardrobe

_HANDS_HOME = np.array([[-0.5, 0.3, 0.3], [0.5, 0.3, 0.3]])


class SimulatedWorkcell:
    """`num_envs` cells, each with its own garment, hanger, fabric and friction."""

    def __init__(self, num_envs: int, wardrobe: Wardrobe) -> None:
        self.simulator = Simulator(num_envs)
        self.num_envs, self.wardrobe, self.config = num_envs, wardrobe, wardrobe.config
        self.setups: dict[int, Setup] = {}
        self.version = SOLVER_VERSION
        """Equal versions give equal episodes."""
        self.after_primitive: Callable[[np.ndarray], None] | None = None
        """Called with the envs whose primitive has ended, before they are judged."""
        self.watch: Callable[[np.ndarray], None] | None = None
        """Called every `frame_seconds` of a move, with its envs. That changes no result."""
        self.frame_seconds = 0.15
        self._settler = Settler(self.simulator, self.config)
        self._held: dict[int, HeldHanger] = {}
        self._moves, self._ticks = np.zeros((2, num_envs), int)
        self._mirror = SceneMirror(self.simulator)
        self.robot = SimulatedArms(self.simulator, self.setups)
        """It stays unused while the hands are free."""
        self.arms = ArmHands(UR5E_PAIR, self.robot, self) if self.config.arms == "ur5e" else None

    @property
    def cached_starts(self) -> int:
        """How many resets have found their start state settled already."""
        return self._settler.cached

    def reset(
        self,
        envs: np.ndarray,
        seeds: np.ndarray,
        options: Mapping[str, Any],
        hanger_lies: bool = False,
    ) -> None:
        numbers = self.garment_numbers(options)
        setups = {
            int(env): self.wardrobe.draw(seed, numbers[env])
            for env, seed in zip(envs, seeds, strict=True)
        }
        self.setups |= setups
        self.simulator.reserve(max(len(setup.mesh.vertices) for setup in setups.values()))
        for env, (positions, velocities) in self._settler.states(setups).items():
            setup = setups[env]
            pose = HANGER_HOME if self.arms is None else HOME
            if hanger_lies:
                pose = lying_pose(setup.hanger, positions, np.random.default_rng([setup.seed, 4]))
            self._held[env] = HeldHanger(setup.hanger, np.eye(4))
            world = World(
                mesh=setup.mesh,
                positions=positions,
                velocities=velocities,
                fabric=setup.fabric,
                friction=setup.friction,
                body=Body(capsules=setup.hanger.capsules, X_world_body=pose),
                hands=_HANDS_HOME,
                time_step_scale=self.config.time_step_scale,
            )
            self.simulator.load(env, world if self.arms is None else self.robot.parked_world(world))
        self._moves[envs] = self._ticks[envs] = 0
        self._mirror.show(envs, self.setups)
        if self.arms is not None:
            self.robot.reset(envs)
            self.arms.reset(envs, holding=not hanger_lies)

    def garment_numbers(self, options: Mapping[str, Any]) -> np.ndarray:
        """Each env's garment, or None. `options["garment"]` has one for all, or one for each."""
        for name in options:
            require_choice("reset option", name, ("garment", "reset_mask"))
        numbers = np.array(options.get("garment"), object)
        if numbers.shape not in ((), (self.num_envs,)):
            raise InputError(f"Give one garment number or {self.num_envs}, not {numbers.size}.")
        return np.broadcast_to(numbers, self.num_envs)

    def hanger_clouds(self, envs: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        clouds, scene = [], self._scene(envs)
        cameras, poses = self._head_cameras(envs), self.simulator.body_poses()
        for row in range(len(envs)):  # One at a time, as a batch of whole pictures is large.
            one = slice(row, row + 1)
            images = render_depth(scene, envs[one], poses, cameras[one])
            clouds += hanger_points(images.depth, images.labels, cameras[one])
        return clouds, cameras.X_world_camera[:, :3, 3]

    def take_hanger(self, env: int, keypoints: np.ndarray) -> bool:
        held = take(self.setups[env].hanger, self.simulator.body_poses()[env], keypoints)
        if held is not None:
            self._held[env] = held
        return held is not None

    def move(self, envs: np.ndarray, move: Move) -> None:
        if not len(envs):
            return
        self._moves[envs] += 1
        self.simulator.watch = None if self.watch is None else (1, self._tick)
        try:
            (self._move_free_hands if self.arms is None else self.arms.move)(envs, move)
        finally:  # A watcher may raise to leave the episode.
            self.simulator.watch = None

    def _move_free_hands(self, envs: np.ndarray, move: Move) -> None:
        hands, grasp = self.simulator.hand_positions(envs), np.zeros(2)
        grasp[move.hand] = move.grip
        if move.position is not None:
            hands[:, move.hand] = move.position
        pose = move.X_world_hanger
        self.simulator.advance(
            move.seconds,
            envs,
            hands=hands,
            grasp=grasp,
            X_world_body=None if pose is None else pose @ self._grasp_errors(envs),
            air_drag=AIR_DRAG,
        )

    def observe(self, as_torch: bool) -> tuple[Any, Any]:
        view = self._look(np.arange(self.num_envs), as_torch)
        if as_torch:
            return view.heights, view.masks
        return view.heights.to_numpy(), view.masks.to_numpy()

    def masks(self, envs: np.ndarray) -> np.ndarray:
        return self._look(envs).masks.to_numpy()

    def hand_forces(self, envs: np.ndarray) -> np.ndarray:
        return self.simulator.hand_forces(envs)

    def hanger(self, env: int) -> Hanger:
        return self._held[env].model

    def hanger_poses(self, envs: np.ndarray) -> np.ndarray:
        return self.simulator.body_poses()[envs] @ np.linalg.inv(self._grasp_errors(envs))

    def cloth_heights(self, envs: np.ndarray, xy: np.ndarray) -> np.ndarray:
        if not len(envs):
            return np.zeros(0)
        return layers(self._mirror.current(), envs, xy[:, None])[1][:, 0]

    def layer_counts(self, envs: np.ndarray, xy: np.ndarray) -> np.ndarray:
        """Privileged: the number of cloth layers over table points (n, k, 2)."""
        return layers(self._mirror.current(), envs, xy)[0]

    def coverage(self, envs: np.ndarray) -> np.ndarray:
        """Privileged: the share of rays that hit cloth from each tip and from the hook, (n, 3)."""
        points = [
            keypoints(self.setups[env].hanger, pose)
            for env, pose in zip(envs, self.simulator.body_poses()[envs], strict=True)
        ]
        return coverage(self._mirror.current(), envs, np.array(points))

    def faults(self, envs: np.ndarray) -> np.ndarray:
        faults = self.simulator.faults(envs) | self._settler.faults[envs]
        causes = fault_causes(faults, self.simulator.crossings(envs))
        for rigid in () if self.arms is None else (self.arms.faults, self.robot.faults):
            causes = np.where(rigid[envs] != "", rigid[envs], causes)
        return causes

    def judge(self, envs: np.ndarray, tip: Hand) -> Verdict:
        if self.after_primitive is not None:
            self.after_primitive(envs)
        return judge(self, envs, tip)

    def picture(self, envs: np.ndarray, camera: Camera | None = None) -> np.ndarray:
        colours = [self.setups[env].colour for env in envs]
        poses = self.simulator.body_poses()
        camera = camera or _spectator(poses[envs])
        return render_colour(
            self._scene(envs), envs, poses, camera, garment_colours=colours, supersampling=2
        )

    def shapes(self, env: int) -> Shapes:
        robot = self.robot.capsules[env].reshape(-1, 7)
        if self.arms is None:
            robot = finger_capsules(self.simulator.hand_positions(np.array([env]))[0])
        positions, pose = self.simulator.positions(env), self.simulator.body_poses()[env]
        return hanging_shapes(self.setups[env], positions, pose, robot)

    def depth_images(self, envs: np.ndarray, camera: Camera) -> DepthImages:
        return render_depth(self._scene(envs), envs, self.simulator.body_poses(), camera)

    def _scene(self, envs: np.ndarray) -> Scene:
        """What cameras see of these envs. Rays meet only the cloth, and need no arms."""
        scene = self._mirror.current()
        if self.arms is not None:
            scene.set_props(envs, self.robot.capsules.reshape(self.num_envs, -1, 7)[envs])
        return scene

    def _tick(self, envs: np.ndarray) -> None:
        self._ticks[envs] += 1
        due = envs[self._ticks[envs] % round(self.frame_seconds / TICK) == 1]
        if len(due) and self.watch is not None:
            self.watch(due)

    def _grasp_errors(self, envs: np.ndarray) -> np.ndarray:
        return np.array([self._held[env].X_model_hanger for env in envs]).reshape(-1, 4, 4)

    def _head_cameras(self, envs: np.ndarray) -> Camera:
        seeds = [self.setups[env].seed if env in self.setups else 0 for env in envs]
        noise = [
            np.random.default_rng([seed, 2, moves])
            for seed, moves in zip(seeds, self._moves[envs], strict=True)
        ]
        return CameraNoise().apply(head_camera(), noise)

    def _look(self, envs: np.ndarray, as_torch: bool = False) -> TopDownImages:
        collars = [self.setups[env].collar if env in self.setups else NOMINAL for env in envs]
        poses, cameras = self.simulator.body_poses(), self._head_cameras(envs)
        return observe(self._scene(envs), envs, poses, cameras, as_torch, np.array(collars))


def _spectator(X_world_hanger: np.ndarray) -> Camera:
    """Cameras that look down on the collar, and rise with the hanger once it is upright."""
    rise = (X_world_hanger[:, 2, 1] * X_world_hanger[:, 2, 3]).clip(0.0, 2.0)[:, None]
    eye = np.array([0.1, -0.25, 0.85]) + rise * [0.2, -0.5, 0.25]
    target = np.array([0.0, 0.38, 0.0]) + rise * [0.0, 0.1, 0.68]
    return look_at(eye, target, focal_length=420.0, size=(400, 400))
