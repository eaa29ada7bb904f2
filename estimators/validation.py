"""Ways to split points by where they are. Random splits flatter, since neighbours are alike."""

import numpy as np
from scipy.spatial import KDTree
from sklearn.cluster import KMeans
from sklearn.model_selection import GroupKFold

from optics.arrays import Bools, Floats, Ints
from optics.errors import InputError

FOLDS = 5
BLOCKS = 40
SAME_PLACE_M = 1e-4
_MAX_CLUSTERED = 20_000


def held_out_folds(room_xyz_m: Floats, sequence: Ints | None = None, seed: int = 0) -> list[Bools]:
    """Return masks that hold out whole spatial blocks, or whole runs of a moving receiver."""
    if sequence is not None and len(np.unique(sequence)) > 1:
        groups = sequence
    else:
        groups = KDTree(_centres(room_xyz_m, BLOCKS, seed)).query(room_xyz_m)[1]
    folds = min(FOLDS, len(np.unique(groups)))
    if folds < 2:
        raise InputError("cross-validation needs points at two or more positions")
    splits = GroupKFold(folds, shuffle=True, random_state=seed).split(room_xyz_m, groups=groups)
    return [np.isin(np.arange(len(groups)), held_out) for _, held_out in splits]


def spread_rows(room_xyz_m: Floats, count: int, seed: int = 0) -> Ints:
    """Pick rows that cover the space evenly, repeating a position only once all are taken."""
    chosen = np.unique(KDTree(room_xyz_m).query(_centres(room_xyz_m, count, seed))[1])
    others = np.random.default_rng(seed).permutation(np.setdiff1d(range(len(room_xyz_m)), chosen))
    return np.sort(np.concatenate([chosen, others[: count - len(chosen)]]))


def is_visited(room_xyz_m: Floats, visited_xyz_m: Floats) -> Bools:
    """Say which points lie where one of some others does."""
    distance_m, _ = KDTree(np.unique(visited_xyz_m, axis=0)).query(
        room_xyz_m, distance_upper_bound=SAME_PLACE_M
    )
    return np.isfinite(distance_m)


def _centres(room_xyz_m: Floats, count: int, seed: int) -> Floats:
    places = np.unique(room_xyz_m, axis=0)
    if len(places) <= count:
        return places
    sample = np.random.default_rng(seed).permutation(places)[: max(_MAX_CLUSTERED, count)]
    return KMeans(count, n_init=1, random_state=seed).fit(sample).cluster_centers_
