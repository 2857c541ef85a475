// The one-euro filter of dgpose_tf/inference/smoothing.py. Speed is in crop sides a second.

const CUTOFF = 1;
const RESPONSE = 30;
const SPEED_CUTOFF = 4;

export function oneEuroFilter() {
  let last = null;
  return (joints, seconds, side) => {
    let velocities = joints.map(() => [0, 0]);
    if (last && seconds > last.seconds) {
      const elapsed = seconds - last.seconds;
      const towards = (from, to, cutoff) =>
        from.map((value, axis) => value + (to[axis] - value) / (1 + 1 / (2 * Math.PI * cutoff * elapsed)));
      velocities = joints.map((joint, index) => {
        const velocity = joint.map((value, axis) => (value - last.joints[index][axis]) / elapsed / side);
        return towards(last.velocities[index], velocity, SPEED_CUTOFF);
      });
      joints = joints.map((joint, index) =>
        towards(last.joints[index], joint, CUTOFF + RESPONSE * Math.hypot(...velocities[index])),
      );
    }
    last = { seconds, joints, velocities };
    return joints;
  };
}
