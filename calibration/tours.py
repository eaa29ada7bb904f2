"""Short round trips through many points."""

import math
from collections import deque

import numpy as np

from optics.arrays import Floats, Ints

_NEIGHBOURS = 8
_LONGEST_RUN = 3
_LEAST_GAIN_M = 1e-9


def short_tour(depot_xyz_m: Floats, room_xyz_m: Floats) -> Ints:
    """Order points [n, 3] into a short loop that leaves a depot and comes back to it."""
    if len(room_xyz_m) < 3:
        return np.arange(len(room_xyz_m))
    tour = _Tour(np.vstack([depot_xyz_m, room_xyz_m]))
    tour.improve()
    return np.roll(tour.order, -tour.place[0])[1:] - 1


class _Tour:
    """A nearest-neighbour loop, shortened by 2-opt and Or-opt moves between near points."""

    def __init__(self, points: Floats) -> None:
        from scipy.spatial import KDTree

        self._points = points.tolist()
        self._near = KDTree(points).query(points, min(_NEIGHBOURS + 1, len(points)))[1].tolist()
        self.order = self._walk_to_nearest(points)
        self.place = np.argsort(self.order)

    def improve(self) -> None:
        waiting = deque(self.order.tolist())
        is_waiting = [True] * len(waiting)
        while waiting:
            point = waiting.popleft()
            is_waiting[point] = False
            for touched in self._uncross(point) or self._relocate(point):
                if not is_waiting[touched]:
                    is_waiting[touched] = True
                    waiting.append(touched)

    def _walk_to_nearest(self, points: Floats) -> Ints:
        order, left = [0], np.arange(len(points))
        is_left = left > 0
        for _ in range(len(points) - 1):
            step = next((near for near in self._near[order[-1]] if is_left[near]), None)
            if step is None:
                left = left[is_left[left]]
                step = left[np.square(points[left] - points[order[-1]]).sum(axis=1).argmin()]
            is_left[step] = False
            order.append(step)
        return np.array(order)

    def _uncross(self, a: int) -> tuple[int, ...]:
        """Swap the edges a-b and c-d for a-c and b-d, if that is shorter."""
        for way in (1, -1):
            b = self._after(a, way)
            old = self._gap(a, b)
            for c in self._near[a]:
                if (gain := old - self._gap(a, c)) <= 0:
                    break
                d = self._after(c, way)
                if c != a and gain + self._gap(c, d) - self._gap(b, d) > _LEAST_GAIN_M:
                    self._rejoin(a, b, c)
                    return a, b, c, d
        return ()

    def _relocate(self, first: int) -> tuple[int, ...]:
        """Move a short run that begins at a point to lie between c and d, if that is shorter."""
        for way in (1, -1):
            before, run = self._after(first, -way), [first]
            while len(run) <= _LONGEST_RUN and (behind := self._after(run[-1], way)) != before:
                last = run[-1]
                saved = self._gap(before, first) + self._gap(last, behind)
                saved -= self._gap(before, behind)
                for c in self._near[first]:
                    if (gain := saved - self._gap(first, c)) <= 0:
                        break
                    for side in (way, -way):
                        d = self._after(c, side)
                        is_apart = c not in run and d not in run
                        if is_apart and gain + self._gap(c, d) - self._gap(last, d) > _LEAST_GAIN_M:
                            entry = c if side == way else d
                            self._rejoin(before, first, entry)
                            self._rejoin(before, entry, behind)
                            if entry == c:
                                self._rejoin(c, last, first)
                            return before, first, last, behind, c, d
                run.append(behind)
        return ()

    def _rejoin(self, a: int, b: int, c: int) -> None:
        """Reverse the stretch from a's neighbour b to c, so that c comes next to a."""
        if self._after(a, 1) != b:
            b, c = c, b
        size, start = len(self.order), self.place.item(b)
        length = (self.place.item(c) - start) % size + 1
        if 2 * length > size:
            start, length = start + length, size - length
        places = np.arange(start, start + length) % size
        self.order[places] = moved = self.order[places[::-1]]
        self.place[moved] = places

    def _after(self, point: int, way: int) -> int:
        return self.order.item((self.place.item(point) + way) % len(self.order))

    def _gap(self, a: int, b: int) -> float:
        return math.dist(self._points[a], self._points[b])
