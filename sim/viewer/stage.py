"""The 3D part of the page. It sends only what has changed."""

from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from sim.shapes import Shape, Shapes
from sim.task.top_down import EYE, PIXEL_PITCH, SIZE
from sim.viewer.moments import Marks
from sim.viewer.pictures import coloured

_POINT_COLOURS = ((230, 30, 30), (20, 20, 20))
_FLAT, _UPRIGHT = np.array([0.1, -0.75, 1.3]), np.array([0.9, -1.7, 0.6])
"""Where the camera starts, per size of what it looks at, if that lies down and if it does not."""
_SMALLEST = 0.25


class Stage:
    def __init__(self, server: Any) -> None:
        self._server, self._scene = server, server.scene
        self._scene.configure_environment_map(None)
        self._scene.add_light_ambient("/sky", intensity=1.0)
        self._meshes: dict[str, tuple[Shape, Any]] = {}
        self._marks: Marks | None = None
        self._drawn: list[Any] = []
        self._aimed = False

    def draw(self, shapes: Shapes, marks: Marks | None) -> None:
        if shapes and not self._aimed:
            self._aim(next(iter(shapes.values())))
        for name in self._meshes.keys() - shapes.keys():
            self._meshes.pop(name)[1].remove()
        for name, shape in shapes.items():
            self._meshes[name] = shape, self._mesh(name, shape)
        if marks is not self._marks:
            for node in self._drawn:
                node.remove()
            self._marks, self._drawn = marks, self._mark(marks) if marks else []

    def _aim(self, shape: Shape) -> None:
        points = shape.vertices @ shape.X_world_shape[:3, :3].T + shape.X_world_shape[:3, 3]
        low, high = points.min(axis=0), points.max(axis=0)
        size, target = max((high - low).max(), _SMALLEST), (low + high) / 2
        lying = high[2] - low[2] < 0.3 * (high - low).max()
        if lying:
            target[1] = high[1] - size / 8  # The collar is at the far end.
        eye = target + 0.6 * size * (_FLAT if lying else _UPRIGHT)
        clients = self._server.get_clients().values()
        for camera in (self._server.initial_camera, *(client.camera for client in clients)):
            camera.position, camera.look_at = eye, target
        self._aimed = True

    def _mesh(self, name: str, shape: Shape) -> Any:
        node: Any
        before, node = self._meshes.get(name, (None, None))
        if (
            before is None
            or before.colour != shape.colour
            or not np.array_equal(before.faces, shape.faces)
        ):
            colour = tuple(round(255 * part) for part in shape.colour)
            node = self._scene.add_mesh_simple(
                f"/{name}",
                shape.vertices,
                shape.faces,
                color=colour,
                receive_shadow=name not in ("cloth", "inside"),
            )
        elif not np.array_equal(before.vertices, shape.vertices):
            node.vertices = shape.vertices.astype(np.float32)
        node.position = shape.X_world_shape[:3, 3]
        node.wxyz = Rotation.from_matrix(shape.X_world_shape[:3, :3]).as_quat(scalar_first=True)
        return node

    def _mark(self, marks: Marks) -> list[Any]:
        corners = np.insert(marks.boxes, 2, marks.height + 0.001, axis=2)
        sides = np.stack([corners, np.roll(corners, 1, axis=1)], axis=2)
        nodes = [
            self._scene.add_line_segments(f"/box {at}", box, colour, thickness=0.0015)
            for at, (box, colour) in enumerate(zip(sides, _POINT_COLOURS, strict=True))
        ]
        nodes += [
            self._scene.add_icosphere(
                f"/point {at}", 0.006, colour, position=(*point, marks.height)
            )
            for at, (point, colour) in enumerate(zip(marks.points, _POINT_COLOURS, strict=False))
        ]
        if marks.values is not None:
            # A picture's y points down its rows, so it is turned over.
            nodes.append(
                self._scene.add_image(
                    "/values",
                    coloured(marks.values),
                    SIZE * PIXEL_PITCH,
                    SIZE * PIXEL_PITCH,
                    cast_shadow=False,
                    receive_shadow=False,
                    wxyz=(0, 1, 0, 0),
                    position=(*EYE[:2], marks.height),
                )
            )
        return nodes
