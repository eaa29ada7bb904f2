"""The Rauch-Tung-Striebel pass, which lets later readings improve earlier fixes."""

import numpy as np
from scipy.spatial.transform import Rotation

from estimators.track import state as s
from estimators.track.state import Output


def smooth(output: Output) -> None:
    """Improve, in place, every fix that the filter carried on from."""
    prior, posterior, cross = output.matrices.swapaxes(0, 1)
    carried = np.flatnonzero(cross[1:].any(axis=(1, 2)))
    if not len(carried):
        return
    states = prior.shape[1]
    scale = np.sqrt(np.einsum("nii->ni", prior[carried + 1]).clip(1e-20))[..., None]
    # States that cannot move, as across a plane, would make the prior singular.
    scaled = prior[carried + 1] / (scale * scale.swapaxes(1, 2)) + 1e-12 * np.eye(states)
    gains = np.linalg.solve(scaled, cross[carried + 1] / scale) / scale
    change, shrinkage = np.zeros((len(prior), states)), np.zeros((len(prior), 3, 3))
    later = None
    for row, gain in zip(carried[::-1].tolist(), gains[::-1], strict=True):
        if later != row + 1:
            narrowing = np.zeros((states, states))
        change[row] = (change[row + 1] + output.corrections[row + 1]) @ gain
        narrowing = gain.T @ (narrowing + posterior[row + 1] - prior[row + 1]) @ gain
        shrinkage[row], later = output.slopes[row] @ narrowing @ output.slopes[row].T, row

    fixes, quaternion = output.fixes, slice(s.FIX_QUATERNION, s.FIX_SURPRISE)
    turn = Rotation.from_rotvec(change[carried, s.TURN : s.POSE])
    fixes[carried, quaternion] = (Rotation.from_quat(fixes[carried, quaternion]) * turn).as_quat()
    moves = np.hstack([np.einsum("nij,nj->ni", output.slopes, change), shrinkage.reshape(-1, 9)])
    fixes[carried, : s.FIX_QUATERNION] = (fixes[:, s.FIX_FILTERED :] + moves)[carried]
