"""robosuite's operational-space law for the arm and its PD law for the torso, compiled.

Both run 500 times in a simulated second, and in Python they cost more than the physics. The loops
are written out because numba compiles them ten times sooner than it does ``np.linalg``.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

Array = NDArray[np.float64]

JOINTS = 7
POSTURE_GAIN = 10.0

# Entries of ``index``.
ARM_QPOS, ARM_DOF, ARM_MASS, ARM_CTRL, TORSO_QPOS, TORSO_DOF, TORSO_MASS, TORSO_CTRL = range(8)
HAND_SITE, HAND_BODY, MOUNT_SITE, MOUNT_BODY, ROOT_BODY, ARM_DEPTH = range(8, 14)

# Rows of ``goal``: the hand's pose in the mount's frame, then what the other joints hold.
POSITION, ROTATION, POSTURE, TORSO, STIFFNESS, DAMPING = range(6)


@njit(cache=True)  # type: ignore[untyped-decorator]
def _solve(matrix: Array, start: int, stop: int, vector: Array) -> None:
    """Solve a diagonal block of a positive definite matrix for ``vector``, in place."""
    lower = np.empty((JOINTS, JOINTS))
    for i in range(start, stop):
        for j in range(start, i + 1):
            total = matrix[i, j]
            for k in range(start, j):
                total -= lower[i, k] * lower[j, k]
            lower[i, j] = max(total, 1e-14) ** 0.5 if i == j else total / lower[j, j]
    for i in range(start, stop):
        for k in range(start, i):
            vector[i] -= lower[i, k] * vector[k]
        vector[i] /= lower[i, i]
    for i in range(stop - 1, start - 1, -1):
        for k in range(i + 1, stop):
            vector[i] -= lower[k, i] * vector[k]
        vector[i] /= lower[i, i]


@njit(cache=True)  # type: ignore[untyped-decorator]
def _at_point(motion: Array, point: Array, centre: Array, out: Array) -> None:
    """MuJoCo's (angular, linear) motion about ``centre`` as (linear, angular) at ``point``."""
    for i in range(3):
        j, k = (i + 1) % 3, (i + 2) % 3
        lever_j, lever_k = point[j] - centre[j], point[k] - centre[k]
        out[i] = motion[3 + i] + motion[j] * lever_k - motion[k] * lever_j
        out[3 + i] = motion[i]


@njit(cache=True)  # type: ignore[untyped-decorator]
def write_torques(
    index: NDArray[np.int64],
    goal: Array,
    qpos: Array,
    qvel: Array,
    mass: Array,
    bias: Array,
    cdof: Array,
    cvel: Array,
    centres: Array,
    site_xpos: Array,
    site_xmat: Array,
    ctrl: Array,
) -> None:
    """Set the arm's and the torso's entries of ``ctrl``. Call it between the halves of a step."""
    first = index[ARM_DOF]
    centre = centres[index[ROOT_BODY]]
    hand, hand_axes = site_xpos[index[HAND_SITE]], site_xmat[index[HAND_SITE]]
    mount, mount_axes = site_xpos[index[MOUNT_SITE]], site_xmat[index[MOUNT_SITE]]

    # MuJoCo stores each joint's row of the mass matrix from the diagonal back to the root.
    inertia = np.empty((JOINTS, JOINTS))
    jacobian = np.empty((JOINTS, 6))
    row = index[ARM_MASS]
    for i in range(JOINTS):
        for j in range(i + 1):
            inertia[i, j] = inertia[j, i] = mass[row + i - j]
        row += index[ARM_DEPTH] + i + 1
        _at_point(cdof[first + i], hand, centre, jacobian[i])

    # The inverse of the task-space inertia, J M^-1 J^T.
    mobility = np.zeros((6, 6))
    column = np.empty(JOINTS)
    for a in range(6):
        for i in range(JOINTS):
            column[i] = jacobian[i, a]
        _solve(inertia, 0, JOINTS, column)
        for b in range(6):
            for i in range(JOINTS):
                mobility[a, b] += jacobian[i, b] * column[i]

    wrench = np.zeros(6)
    wanted_axes = np.zeros((3, 3))
    for i in range(3):
        wrench[i] = mount[i] - hand[i]
        for k in range(3):
            wrench[i] += mount_axes[3 * i + k] * goal[POSITION, k]
            for axis in range(3):
                wanted_axes[i, axis] += mount_axes[3 * i + k] * goal[ROTATION, 3 * k + axis]
    for i in range(3):
        j, k = (i + 1) % 3, (i + 2) % 3
        for axis in range(3):
            wrench[3 + i] += 0.5 * hand_axes[3 * j + axis] * wanted_axes[k, axis]
            wrench[3 + i] -= 0.5 * hand_axes[3 * k + axis] * wanted_axes[j, axis]
    hand_speed, mount_speed = np.empty(6), np.empty(6)
    _at_point(cvel[index[HAND_BODY]], hand, centre, hand_speed)
    _at_point(cvel[index[MOUNT_BODY]], mount, centre, mount_speed)
    for a in range(6):
        speed = hand_speed[a] - mount_speed[a]
        wrench[a] = goal[STIFFNESS, a] * wrench[a] - goal[DAMPING, a] * speed
    _solve(mobility, 0, 3, wrench)
    _solve(mobility, 3, 6, wrench)

    # Hold the first posture with whatever freedom the hand's pose leaves.
    posture = np.empty(JOINTS)
    disturbance = np.zeros(6)
    for i in range(JOINTS):
        posture[i] = POSTURE_GAIN * (goal[POSTURE, i] - qpos[index[ARM_QPOS] + i])
        posture[i] -= 2 * POSTURE_GAIN**0.5 * qvel[first + i]
        for a in range(6):
            disturbance[a] += jacobian[i, a] * posture[i]
    _solve(mobility, 0, 6, disturbance)

    for i in range(JOINTS):
        torque = bias[first + i]
        for a in range(6):
            torque += jacobian[i, a] * (wrench[a] - disturbance[a])
        for j in range(JOINTS):
            torque += inertia[i, j] * posture[j]
        ctrl[index[ARM_CTRL] + i] = torque

    lift = goal[STIFFNESS, 6] * (goal[TORSO, 0] - qpos[index[TORSO_QPOS]])
    lift -= goal[DAMPING, 6] * qvel[index[TORSO_DOF]]
    ctrl[index[TORSO_CTRL]] = mass[index[TORSO_MASS]] * lift + bias[index[TORSO_DOF]]
