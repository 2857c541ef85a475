// The controls: a model, and a photo or the camera to run it on.

import { drawPose, listJoints } from "./display.js";
import { PoseEstimator } from "./estimator.js";

const DEFAULT_MODEL = "pose.tflite";
const MAX_AREA = 4096 * 4096; // of a canvas: phones refuse larger ones

const element = (id) => document.getElementById(id);
const context = element("picture").getContext("2d", { willReadFrequently: true });
const video = Object.assign(document.createElement("video"), { muted: true, playsInline: true });
let estimator, photo, track;
let facing = "user";
let jobs = Promise.resolve();

function say(text, error = false) {
  const status = element("status");
  if (status.textContent !== text) status.textContent = text;
  status.classList.toggle("error", error);
}

// Jobs run one at a time, so that no click changes the model or the source under another job.
function enqueue(failure, job) {
  jobs = jobs.then(job).catch((error) => say(`${failure}: ${error.message ?? "LiteRT.js did not load"}`, true));
}

async function show(source, width, height, find) {
  const scale = Math.min(1, Math.sqrt(MAX_AREA / (width * height)));
  const [across, down] = [Math.floor(width * scale), Math.floor(height * scale)];
  Object.assign(context.canvas, { width: across, height: down, hidden: false });
  context.fillStyle = "rgb(128 128 128)"; // shows through transparency, as in Python
  context.fillRect(0, 0, across, down);
  context.imageSmoothingQuality = "high";
  context.drawImage(source, 0, 0, across, down);
  const start = performance.now();
  const pose = await find(context.getImageData(0, 0, across, down));
  element("time").textContent = `${Math.round(performance.now() - start)} ms`;
  drawPose(context, estimator, pose);
  listJoints(element("joints"), estimator, { ...pose, joints: pose.joints.map(([x, y]) => [x / scale, y / scale]) });
  const seen = pose.scores.filter((score) => score >= estimator.framing.threshold).length;
  say(pose.present ? `${seen} of ${pose.scores.length} joints in view` : "Nobody in view");
}

const showPhoto = () => show(photo, photo.width, photo.height, (picture) => estimator.estimate(picture));

async function useModel(file, name) {
  say("Loading the model…");
  const loaded = await PoseEstimator.load(new Uint8Array(await file.arrayBuffer()));
  estimator?.delete();
  estimator = loaded;
  track = estimator.tracker();
  element("name").textContent = `${name} · ${(file.size / 1e6).toFixed(1)} MB`;
  element("camera").disabled = element("photo").disabled = element("table").hidden = false;
  element("hint").textContent = "Start the camera or choose a photo.";
  listJoints(element("joints"), estimator, null);
  say("Ready");
  if (photo) await showPhoto();
}

function setCamera(stream) {
  for (const part of video.srcObject?.getTracks() ?? []) part.stop();
  video.srcObject = stream;
  element("camera").textContent = stream ? "Stop camera" : "Start camera";
  element("flip").hidden = true;
}

async function startCamera() {
  if (!navigator.mediaDevices) throw new Error("browsers offer it only to pages on HTTPS or localhost");
  setCamera(null); // a phone opens one camera at a time
  say("Waiting for the camera…");
  const stream = await navigator.mediaDevices.getUserMedia({ video: { facingMode: facing, width: 640, height: 480 } });
  setCamera(stream);
  const [camera] = stream.getVideoTracks();
  camera.onended = () => enqueue("The camera stopped", () => setCamera(null));
  await video.play();
  const devices = await navigator.mediaDevices.enumerateDevices();
  element("flip").hidden = devices.filter(({ kind }) => kind === "videoinput").length < 2;
  context.canvas.classList.toggle("mirrored", camera.getSettings().facingMode !== "environment");
  photo = null;
  track = estimator.tracker();
  const next = () =>
    video.requestVideoFrameCallback((now) =>
      enqueue("The camera stopped", async () => {
        if (video.srcObject !== stream) return;
        await show(video, video.videoWidth, video.videoHeight, (frame) => track(frame, now / 1000));
        next();
      }),
    );
  next();
}

async function usePhoto(file) {
  const decoded = await createImageBitmap(file, { colorSpaceConversion: "none" });
  setCamera(null);
  photo?.close();
  photo = decoded;
  context.canvas.classList.remove("mirrored");
  await showPhoto();
}

function onFile(id, use) {
  element(id).onchange = ({ target }) => {
    const [file] = target.files;
    target.value = ""; // so that the same file can be chosen again
    if (file) enqueue(`Cannot use ${file.name}`, () => use(file, file.name));
  };
}

onFile("model", useModel);
onFile("photo", usePhoto);
element("camera").onclick = () =>
  enqueue("Cannot start the camera", () => (video.srcObject ? setCamera(null) : startCamera()));
element("flip").onclick = () => {
  facing = facing === "user" ? "environment" : "user";
  enqueue("Cannot switch the camera", startCamera);
};
enqueue(`Cannot use ${DEFAULT_MODEL}`, async () => {
  const response = await fetch(DEFAULT_MODEL);
  if (response.ok) await useModel(await response.blob(), DEFAULT_MODEL);
  else say("No model yet");
});
