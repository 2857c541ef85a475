// A pose on the page: its skeleton over the picture, and its joints in a table.

const COLOURS = { left: "#e69f00", right: "#56b4e9", middle: "#00c891" };
const OUTLINE = "#141414";

function colours({ joints, flip_pairs: pairs }) {
  const sides = new Map(pairs.flatMap(([left, right]) => [[left, COLOURS.left], [right, COLOURS.right]]));
  return joints.map((name) => sides.get(name) ?? COLOURS.middle);
}

export function drawPose(context, { skeleton, framing }, { joints, scores, present }) {
  const seen = (index) => present && scores[index] >= framing.threshold;
  const colour = colours(skeleton);
  const { canvas } = context;
  const width = 3 * Math.max(canvas.width / canvas.clientWidth, canvas.height / canvas.clientHeight); // 3 px on screen
  const stroke = (style, thickness) => Object.assign(context, { strokeStyle: style, lineWidth: thickness }).stroke();
  context.lineCap = "round";
  for (const bone of skeleton.bones) {
    const [a, b] = bone.map((name) => skeleton.joints.indexOf(name));
    if (!seen(a) || !seen(b)) continue;
    context.beginPath();
    context.moveTo(...joints[a]);
    context.lineTo(...joints[b]);
    stroke(OUTLINE, width * 1.6);
    stroke(colour[a] === colour[b] ? colour[a] : COLOURS.middle, width);
  }
  joints.forEach((joint, index) => {
    if (!seen(index)) return;
    context.fillStyle = colour[index];
    context.beginPath();
    context.arc(...joint, width * 1.3, 0, 2 * Math.PI);
    context.fill();
    stroke(OUTLINE, width / 3);
  });
}

export function listJoints(body, { skeleton, framing }, pose) {
  const colour = colours(skeleton);
  body.replaceChildren();
  skeleton.joints.forEach((name, index) => {
    const row = body.insertRow();
    row.style.setProperty("--side", colour[index]);
    row.classList.toggle("unseen", !pose?.present || pose.scores[index] < framing.threshold);
    const numbers = pose?.present
      ? [...pose.joints[index].map((value) => value.toFixed(1)), pose.scores[index].toFixed(2)]
      : ["–", "–", "–"];
    for (const text of [name, ...numbers]) row.insertCell().textContent = text;
  });
}
