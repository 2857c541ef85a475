// `PoseEstimator` for a browser. Pictures are ImageData, and a pose is { joints, scores, present }.

import { Tensor, getGlobalLiteRtPromise, loadAndCompile, loadLiteRt } from "@litertjs/core";
import { crop, isPresent, nextView, wholeView } from "./framing.js";
import { readRecords } from "./records.js";
import { oneEuroFilter } from "./smoothing.js";

const WASM = new URL("node_modules/@litertjs/core/wasm/", import.meta.url).href;

export class PoseEstimator {
  #model;

  // `bytes` is a Uint8Array of a file from `dgpose export`.
  static async load(bytes) {
    const { skeleton, framing } = readRecords(bytes);
    await (getGlobalLiteRtPromise() ?? loadLiteRt(WASM));
    return new PoseEstimator(await loadAndCompile(bytes, { accelerator: "wasm" }), skeleton, framing);
  }

  constructor(model, skeleton, framing) {
    this.#model = model;
    this.skeleton = skeleton;
    this.framing = framing;
  }

  async look(picture, view) {
    const input = new Tensor(crop(this.framing, picture, view), [1, this.framing.size, this.framing.size, 3]);
    const outputs = await this.#model.run([input]).finally(() => input.delete());
    const found = outputs[0].toTypedArray();
    const joints = this.skeleton.joints.map((_, j) => [0, 1].map((axis) => view[axis] + found[3 * j + axis] * view[2]));
    const scores = this.skeleton.joints.map((_, j) => found[3 * j + 2]);
    for (const output of outputs) output.delete();
    return { joints, scores, present: isPresent(this.framing, scores) };
  }

  // The pose and the view to look in next, after one pass on `view`, or else every pass from the whole picture.
  async #follow(picture, view) {
    const whole = wholeView(picture);
    let pose;
    for (let left = view ? 1 : this.framing.passes; left > 0; left--) {
      pose = await this.look(picture, (view ??= whole));
      view = nextView(this.framing, pose, view, whole);
    }
    return [pose, view];
  }

  // Find the main subject, then refine on its crop.
  async estimate(picture) {
    return (await this.#follow(picture))[0];
  }

  // A function to call with each frame and its time. The crop follows the subject, and a lost one is sought afresh.
  tracker({ smooth = true } = {}) {
    let view = null;
    let steady;
    return async (frame, seconds) => {
      let [pose, next] = view ? await this.#follow(frame, view) : [];
      if (!pose?.present) [[pose, next], steady] = [await this.#follow(frame), oneEuroFilter()];
      view = pose.present && this.framing.passes > 1 ? next : null;
      if (pose.present && smooth) pose.joints = steady(pose.joints, seconds, next[2]);
      return pose;
    };
  }

  delete() {
    this.#model.delete();
  }
}
