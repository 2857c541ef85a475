"""The default optimizers and their schedule."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

# Each row maps the singular values s to a·s + b·s³ + c·s⁵. The first rows lift the small ones quickly.
_NEWTON_SCHULZ = (
    (4.0848, -6.8946, 2.9270),
    (3.9505, -6.3029, 2.6377),
    (3.7418, -5.5913, 2.3037),
    (2.8769, -3.1427, 1.2046),
)


def orthogonalise(matrix: tf.Tensor, dtype: str = "float32") -> tf.Tensor:
    """A matrix with the same singular vectors, and with singular values near 1."""
    x = tf.cast(matrix / (tf.norm(matrix) + 1e-12), dtype)
    tall = x.shape[0] > x.shape[1]
    for a, b, c in _NEWTON_SCHULZ:
        gram = tf.matmul(x, x, transpose_a=tall, transpose_b=not tall)
        factor = tf.matmul(gram, gram) * c + gram * b + tf.eye(gram.shape[0], dtype=dtype) * a
        x = tf.matmul(x, factor) if tall else tf.matmul(factor, x)
    return tf.cast(x, matrix.dtype)


@keras.saving.register_keras_serializable("dgpose")
class Muon(keras.optimizers.Optimizer):
    """Orthogonalised momentum (Jordan et al., 2024) for convolution kernels, and Adam for all else.

    Keras's own Muon leaves convolutions to Adam. `decay` is a decoupled weight decay on the kernels.
    """

    def __init__(
        self,
        learning_rate: Any = 2e-3,
        momentum: float = 0.9,
        decay: float = 0.05,
        name: str = "muon",
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, name=name, **kwargs)
        self.momentum, self.kernel_decay = momentum, decay
        self.matrix_dtype = "float32"

    @staticmethod
    def _is_matrix(variable: Any) -> bool:
        return len(variable.shape) == 4 and min(variable.shape[2:]) >= 32

    def build(self, variables: Sequence[keras.Variable]) -> None:
        if self.built:
            return
        super().build(variables)
        self._momenta = [self.add_variable_from_reference(variable, "momentum") for variable in variables]
        self._squares = [
            None if self._is_matrix(variable) else self.add_variable_from_reference(variable, "square")
            for variable in variables
        ]

    def update_step(self, gradient: tf.Tensor, variable: Any, learning_rate: tf.Tensor) -> None:
        index = self._get_variable_index(variable)
        momentum, square = self._momenta[index].value, self._squares[index]
        if square is None:
            velocity = momentum * self.momentum + gradient
            matrix = tf.reshape(gradient + velocity * self.momentum, (-1, gradient.shape[-1]))
            direction = tf.reshape(orthogonalise(matrix, self.matrix_dtype), gradient.shape)
            pace = learning_rate * (0.2 * max(matrix.shape) ** 0.5)  # gives a step the size of Adam's
            self.assign(momentum, velocity)
            self.assign(variable, variable * (1 - learning_rate * self.kernel_decay) - direction * pace)
            return
        count = tf.cast(self.iterations + 1, tf.float32)
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=momentum.handle,
            v=square.value.handle,
            beta1_power=self.momentum**count,
            beta2_power=0.99**count,
            lr=learning_rate,
            beta1=self.momentum,
            beta2=0.99,
            epsilon=1e-9,
            grad=gradient,
        )

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"momentum": self.momentum, "decay": self.kernel_decay}


@keras.saving.register_keras_serializable("dgpose")
class CoupledAdam(keras.optimizers.Adam):
    """Adam with Caffe's weight decay: `l2` times each weight joins its gradient, which AdamW's does not."""

    def __init__(self, learning_rate: Any = 1e-4, l2: float = 5e-4, **kwargs: Any) -> None:
        super().__init__(learning_rate, **kwargs)
        self.l2 = l2

    def update_step(self, gradient: tf.Tensor, variable: Any, learning_rate: tf.Tensor) -> None:
        super().update_step(gradient + self.l2 * variable, variable, learning_rate)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"l2": self.l2}


def paper_adam(loss_unit: float) -> CoupledAdam:
    """Sec. 5.5's optimizer, for a loss that has been divided by `loss_unit`."""
    return CoupledAdam(1e-4, l2=5e-4 / loss_unit, epsilon=1e-8 / loss_unit)


@keras.saving.register_keras_serializable("dgpose")
class Annealed(keras.optimizers.schedules.LearningRateSchedule):
    """A short warm-up, then a straight fall over the run. `compile` ties it to the model's `progress`.

    Following progress instead of steps lets one schedule serve runs measured in steps and in minutes.
    """

    def __init__(self, peak: float, warm_up: int = 30, floor: float = 0.01) -> None:
        self.peak, self.warm_up, self.floor = peak, warm_up, floor
        self.progress: Any = 0.0

    def __call__(self, step: tf.Tensor) -> tf.Tensor:
        rise = tf.minimum(tf.cast(step + 1, tf.float32) / self.warm_up, 1.0)
        return self.peak * rise * tf.clip_by_value((1 - tf.convert_to_tensor(self.progress)) / 0.8, self.floor, 1.0)

    def get_config(self) -> dict[str, Any]:
        return {"peak": self.peak, "warm_up": self.warm_up, "floor": self.floor}
