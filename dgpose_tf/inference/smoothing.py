"""Steadier joints in video."""

import numpy as np


class OneEuroFilter:
    """A low-pass filter whose cut-off rises with speed (Casiez, Roussel and Vogel, CHI 2012).

    A still joint stops jittering, and a quick one does not lag. Speed is in crop sides a second.
    """

    def __init__(self, cutoff: float = 1.0, response: float = 30.0, speed_cutoff: float = 4.0) -> None:
        self._cutoff, self._response, self._speed_cutoff = cutoff, response, speed_cutoff
        self._state: tuple[float, np.ndarray, np.ndarray] | None = None

    def __call__(self, joints: np.ndarray, seconds: float, side: float) -> np.ndarray:
        velocity = np.zeros_like(joints)
        if self._state is not None and seconds > self._state[0]:
            elapsed, (_, last, velocity) = seconds - self._state[0], self._state

            def share(cutoff: float | np.ndarray) -> float | np.ndarray:
                return 1 / (1 + 1 / (2 * np.pi * cutoff * elapsed))

            velocity = velocity + share(self._speed_cutoff) * ((joints - last) / elapsed / side - velocity)
            speed = np.linalg.norm(velocity, axis=-1, keepdims=True)
            joints = last + share(self._cutoff + self._response * speed) * (joints - last)
        self._state = seconds, joints, velocity
        return joints
