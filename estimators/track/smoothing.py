"""The Rauch-Tung-Striebel pass, which lets later readings improve earlier fixes."""

import numpy as np
from scipy.spatial.transform import Rotation

from estimators.field.trials import FLAT, Setting
from estimators.track import state as s
from estimators.track.state import Output


def smooth(output: Output, setting: Setting) -> None:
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
        change[row] = (change[row + 1] + output.corrections[row + 1, :states]) @ gain
        narrowing = gain.T @ (narrowing + posterior[row + 1] - prior[row + 1]) @ gain
        shrinkage[row], later = narrowing[:3, :3], row

    fixes = output.fixes
    turn = Rotation.from_rotvec(change[carried, s.TURN : s.POSE])
    attitude = Rotation.from_quat(fixes[carried, s.FIX_QUATERNION :]) * turn
    fixes[carried, s.FIX_QUATERNION :] = attitude.as_quat()
    fixes[carried, :3] = output.corrections[carried, states:] + change[carried, :3]
    covariance = posterior[carried, :3, :3] + shrinkage[carried]
    covariance += setting.errors.jitter_m2 * (np.eye(3) - setting.space[FLAT:])
    fixes[carried, s.FIX_COVARIANCE : s.FIX_QUATERNION] = covariance.reshape(-1, 9)
