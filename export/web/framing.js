// The rules of dgpose_tf/pose/framing.py. A view is a square of the picture: [left, top, side] in pixels.

const SLACK = 0.015; // of a view's side

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function squareAround(points, margin, smallest) {
  const [low, high] = [Math.min, Math.max].map((end) => [0, 1].map((axis) => end(...points.map((p) => p[axis]))));
  const side = Math.max((high[0] - low[0]) * margin, (high[1] - low[1]) * margin, smallest);
  return [(low[0] + high[0] - side) / 2, (low[1] + high[1] - side) / 2, side];
}

export function wholeView({ width, height }) {
  return squareAround([[0, 0], [width, height]], 1, 1);
}

export function nextView(framing, { joints, scores }, view, whole) {
  const bar = Math.min(Math.max(...scores), framing.threshold) / 2;
  const trusted = joints.filter((_, index) => scores[index] >= bar);
  const slack = SLACK * view[2];
  const corners = trusted.flatMap(([x, y]) => [[x - slack, y - slack], [x + slack, y + slack]]);
  return squareAround(corners, framing.margin, (whole[2] * framing.subject_scale) / 2);
}

export function isPresent(framing, scores) {
  const best = [...scores].sort((a, b) => b - a).slice(0, Math.max(1, Math.floor(scores.length / 3)));
  return best.reduce((sum, score) => sum + score) / best.length >= framing.presence;
}

const BITS = 22; // of a weight
const HALF = 1 << (BITS - 1);

// For each line of the input that lies wholly inside the picture: its place, and the picture's lines that make it.
function filters(start, side, size, limit) {
  const step = side / size;
  const reach = Math.max(step, 1);
  const first = clamp(Math.ceil(-start / step - 1e-3), 0, size);
  const last = clamp(Math.floor((limit - start) / step + 1e-3), 0, size);
  return Array.from({ length: last - first }, (_, index) => {
    const centre = start + (first + index + 0.5) * step;
    const from = Math.max(Math.round(centre - reach), 0);
    const weights = [];
    for (let line = from; line < Math.min(Math.round(centre + reach), limit); line++) {
      weights.push(Math.max(1 - Math.abs(line + 0.5 - centre) / reach, 0));
    }
    const total = weights.reduce((sum, weight) => sum + weight, 0);
    return { place: first + index, from, weights: Int32Array.from(weights, (w) => Math.round((w / total) * 2 ** BITS)) };
  });
}

function blend(source, at, stride, weights, target, to) {
  let red = HALF, green = HALF, blue = HALF;
  for (let index = 0; index < weights.length; index++, at += stride) {
    red += source[at] * weights[index];
    green += source[at + 1] * weights[index];
    blue += source[at + 2] * weights[index];
  }
  target[to] = red >> BITS;
  target[to + 1] = green >> BITS;
  target[to + 2] = blue >> BITS;
}

// One view of an ImageData as RGB bytes, through an antialiased bilinear filter: across, then down.
// A canvas could scale it, but each browser has a filter of its own, and some alias.
export function crop({ size, padding }, { data, width, height }, [left, top, side]) {
  const result = new Uint8Array(size * size * 3).fill(padding);
  const [columns, rows] = [filters(left, side, size, width), filters(top, side, size, height)];
  if (!rows.length) return result;
  const narrow = new Uint8Array(height * size * 3);
  for (let y = rows[0].from, end = rows.at(-1).from + rows.at(-1).weights.length; y < end; y++) {
    for (const { place, from, weights } of columns) {
      blend(data, (y * width + from) * 4, 4, weights, narrow, (y * size + place) * 3);
    }
  }
  for (const row of rows) {
    for (const { place } of columns) {
      blend(narrow, (row.from * size + place) * 3, size * 3, row.weights, result, (row.place * size + place) * 3);
    }
  }
  return result;
}
