"""Split, collapse and flip many edges of a mesh at once, keeping its rims, seams and corners."""

import numpy as np

from assets.importing.topology import (
    HalfEdges,
    altitudes,
    area_vectors,
    directions,
    distances,
    dots,
    edge_keys,
    side_lengths,
    without_unused,
)

_LEAST_NORMAL_AGREEMENT = 0.5  # Cosine of the furthest that an edit may turn a face.
_THINNEST = 0.02  # Altitude over longest edge, below which a face's normal means little.


class EditableMesh:
    """An oriented manifold. Its curves are its rims and the seams between its panels."""

    def __init__(self, vertices: np.ndarray, faces: np.ndarray, panels: np.ndarray) -> None:
        self.vertices = vertices
        """Positions [m] (V, 3)."""
        self.faces = faces
        self.panels = panels
        """A label per face (F,)."""
        self.is_corner = np.zeros(len(vertices), bool)
        """Vertices that no edit removes (V,)."""
        self._rng = np.random.default_rng(0)

    def on_curve(self, edges: HalfEdges) -> np.ndarray:
        """Whether each half-edge lies on a rim or seam."""
        return (edges.twin < 0) | (np.repeat(self.panels, 3) != self.panels[edges.twin // 3])

    def split(self, longest: float) -> None:
        """Halve edges until none is longer than `longest` [m]."""
        while (long := side_lengths(self.vertices, self.faces).ravel() > longest).any():
            tail, head = self.faces.ravel()[long], self.faces[:, [1, 2, 0]].ravel()[long]
            keys = edge_keys(tail, head)
            _, first, number = np.unique(keys, return_index=True, return_inverse=True)
            midpoints = np.full(len(long), -1)
            midpoints[long] = len(self.vertices) + number
            added = (self.vertices[tail[first]] + self.vertices[head[first]]) / 2
            self.vertices = np.vstack([self.vertices, added])
            self.is_corner = np.pad(self.is_corner, (0, len(added)))
            self._cut_faces(midpoints.reshape(-1, 3))

    def _cut_faces(self, midpoints: np.ndarray) -> None:
        """Cut each face at the new vertices on its sides (F, 3; -1 for none), longest first."""
        while (cut := (midpoints >= 0).any(axis=1)).any():
            faces, pending = self.faces[cut], midpoints[cut]
            side = np.where(pending >= 0, side_lengths(self.vertices, faces), -1).argmax(axis=1)
            turned = (side[:, None] + np.arange(3)) % 3
            a, b, c = np.take_along_axis(faces, turned, axis=1).T
            ab, bc, ca = np.take_along_axis(pending, turned, axis=1).T
            none = np.full(len(a), -1)
            self.faces = np.vstack([self.faces[~cut], np.c_[a, ab, c], np.c_[ab, b, c]])
            midpoints = np.vstack([midpoints[~cut], np.c_[none, none, ca], np.c_[none, bc, none]])
            self.panels = np.concatenate([self.panels[~cut], self.panels[cut], self.panels[cut]])

    def collapse(self, shortest: float, longest: float) -> int:
        """Merge vertices into a neighbour nearer than `shortest`, making no edge over `longest`.

        No two removed vertices are neighbours, so each changes faces of its own.

        Returns:
            How many vertices went; at most about a quarter do.
        """
        edges, count = HalfEdges(self.faces), len(self.vertices)
        rim = edges.twin < 0
        tail = np.concatenate([edges.tail, edges.head[rim]])
        head = np.concatenate([edges.head, edges.tail[rim]])
        along_curve = np.pad(self.on_curve(edges), (0, int(rim.sum())), constant_values=True)
        is_bound = np.bincount(tail[along_curve], minlength=count) > 0
        length = distances(self.vertices, tail, head)
        options = np.flatnonzero(
            (length < shortest) & ~self.is_corner[tail] & (along_curve | ~is_bound[tail])
        )
        # The noise lets a vertex whose nearest neighbour is ruled out try another next time.
        cost = length[options] * self._rng.uniform(1.0, 1.5, len(options))
        least = np.full(count, np.inf)
        np.minimum.at(least, tail[options], cost)
        best = options[cost == least[tail[options]]]
        target = np.arange(count)
        target[tail[best]] = head[best]

        goes = self._spread_out(target != np.arange(count), tail, head)
        target = np.where(goes, target, np.arange(count))
        goes &= ~self._spoils(edges, tail[goes[tail]], head[goes[tail]], target, longest)
        faces = np.where(goes, target, np.arange(count))[self.faces]
        alive = (faces != faces[:, [1, 2, 0]]).all(axis=1)
        self.panels, self.is_corner = self.panels[alive], self.is_corner[~goes]
        self.vertices, self.faces = without_unused(self.vertices, faces[alive])
        return int(goes.sum())

    def _spread_out(self, wanted: np.ndarray, tail: np.ndarray, head: np.ndarray) -> np.ndarray:
        """Most of a largest set of `wanted` vertices with no two neighbours (Luby's algorithm)."""
        rank, chosen = self._rng.permutation(len(wanted)), np.zeros_like(wanted)
        for _ in range(3):
            rivals = wanted[tail] & wanted[head]
            tail, head = tail[rivals], head[rivals]
            wins = wanted.copy()
            wins[tail[rank[tail] > rank[head]]] = False
            chosen |= wins
            wanted = wanted & ~wins
            wanted[head[wins[tail]]] = False
        return chosen

    def _spoils(
        self,
        edges: HalfEdges,
        source: np.ndarray,
        neighbour: np.ndarray,
        target: np.ndarray,
        longest: float,
    ) -> np.ndarray:
        """Per vertex, whether moving it to its target would fold or pinch the surface.

        `source`-`neighbour` are all the edges of the vertices that move.
        """
        count = len(target)
        others = neighbour != target[source]
        source, neighbour = source[others], neighbour[others]
        keys = edge_keys(target[source], neighbour)
        exists = edges.contains(keys)
        moving = np.flatnonzero(target[edges.tail] != edges.tail)
        old = np.c_[edges.tail[moving], edges.head[moving], edges.apex[moving]]
        new = target[old]
        dies = (new[:, :1] == new[:, 1:]).any(axis=1)
        # The link condition: only the faces that vanish may already join target and neighbour.
        spoils = np.bincount(source[exists], None, count) != np.bincount(old[dies, 0], None, count)

        source, neighbour, keys = source[~exists], neighbour[~exists], keys[~exists]
        too_long = distances(self.vertices, target[source], neighbour) > longest
        spoils[source[too_long | _repeats(keys)]] = True

        old, new = old[~dies], new[~dies]
        before, after = area_vectors(self.vertices, old), area_vectors(self.vertices, new)
        turned = dots(directions(before), directions(after)) < _LEAST_NORMAL_AGREEMENT
        old, new = old[turned], new[turned]
        spoils[old[~self._is_thin(old), 0]] = True
        return spoils

    def flip(self) -> int:
        """Flip edges towards a Delaunay mesh, at most one per face, and count them."""
        edges, points = HalfEdges(self.faces), self.vertices
        to_tail = points[edges.tail] - points[edges.apex]
        to_head = points[edges.head] - points[edges.apex]
        cosines = dots(directions(to_tail), directions(to_head))
        excess = -cosines - cosines[edges.twin]  # Positive if the angles sum to over 180 degrees.
        half = np.flatnonzero((excess > 1e-3) & (edges.tail < edges.head) & ~self.on_curve(edges))
        half = half[np.argsort(-excess[half])]
        twin = edges.twin[half]
        a, b, c, d = edges.tail[half], edges.head[half], edges.apex[half], edges.apex[twin]
        pairs, flipped = np.c_[half // 3, twin // 3], np.stack([np.c_[c, a, d], np.c_[d, b, c]], 1)

        normal = directions(np.cross(points[b] - points[a], points[c] - points[d]))
        allowed = (c != d) & ~edges.contains(edge_keys(c, d)) & ~_repeats(edge_keys(c, d))
        for faces in flipped.swapaxes(0, 1):
            agreement = dots(directions(area_vectors(points, faces)), normal)
            allowed &= agreement > _LEAST_NORMAL_AGREEMENT
        pairs, flipped = pairs[allowed], flipped[allowed]
        alone = ~_repeats(pairs.ravel()).reshape(-1, 2).any(axis=1)
        self.faces = self.faces.copy()
        self.faces[pairs[alone]] = flipped[alone]
        return int(alone.sum())

    def _is_thin(self, faces: np.ndarray) -> np.ndarray:
        longest = side_lengths(self.vertices, faces).max(axis=1)
        return altitudes(self.vertices, faces) < _THINNEST * longest


def _repeats(values: np.ndarray) -> np.ndarray:
    """Whether each value has come before."""
    repeats = np.ones(len(values), bool)
    repeats[np.unique(values, return_index=True)[1]] = False
    return repeats
