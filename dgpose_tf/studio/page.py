"""The tabs. Each runs its task when it is opened, and again when one of its inputs changes."""

from os.path import expanduser
from pathlib import Path
from typing import Any, NamedTuple

import gradio as gr

from dgpose_tf.studio import tasks
from dgpose_tf.studio.editing import Draft
from dgpose_tf.studio.model import Model
from dgpose_tf.studio.uploads import LIMITS, Upload
from dgpose_tf.studio.widgets import Notice, Picker, Screen, picture

KEPT_HOURS = 6
THEME = gr.themes.Default(primary_hue="teal", font=["system-ui", "sans-serif"], font_mono=["monospace"])
STYLE = """
.image-frame, .image-frame img { width: 100%; height: 100%; object-fit: contain !important; image-rendering: auto; }
.error textarea { color: #7f1d1d; -webkit-text-fill-color: #7f1d1d; background: #fee2e2; }
.drop .icon-wrap, .drop [data-testid="status-tracker"] { display: none; }
.drop .wrap { min-height: 0 !important; flex-direction: row; gap: 0.5em; padding: 0; font-size: var(--text-md); }
#canvas img { cursor: crosshair; }
footer { display: none !important; }
"""
# Gradio reads a file's name as HTML when it says that the file is too large, so names lose their markup on arrival.
HEAD = """<script>
for (const kind of ["change", "drop"]) addEventListener(kind, event => {
    for (const file of (event.dataTransfer ?? event.target).files ?? [])
        Object.defineProperty(file, "name", { value: file.name.replace(/[<>&]/g, "_") });
}, true);
</script>"""


class _Shared(NamedTuple):
    model: gr.State
    examples: dict[str, Path]
    cache: Path


def _pose(opened: list[Any], shared: _Shared) -> None:
    notice = Notice("pose")
    with gr.Row():
        source = Picker("pose-source", "the picture or clip", shared.examples, "Figure 1", clips=True)
        with gr.Column():
            screen = Screen("pose", "Pose: left is orange, right is blue")
        table = gr.Dataframe(headers=["Joint", "x", "y", "Score"], interactive=False, max_height=600, elem_id="joints")

    def run(model: Model, upload: Upload) -> list[Any]:
        overlay, rows = tasks.estimate(model, upload, shared.cache)
        return [*screen.showing(overlay), gr.update(value=rows, visible=bool(rows))]

    notice.on([*opened, source.chosen.change], run, [shared.model, source.chosen], [*screen.outputs, table])


def _transfer(opened: list[Any], shared: _Shared) -> None:
    notice = Notice("transfer")
    with gr.Row():
        looks = Picker("transfer-appearance", "the appearance picture", shared.examples, "Figure 1")
        moves = Picker("transfer-pose", "the pose picture or clip", shared.examples, "Figure 2", clips=True)
        with gr.Column():
            screen = Screen("transfer", "That appearance in that pose")

    def run(model: Model, appearance: Upload, pose: Upload) -> list[Any]:
        return screen.showing(tasks.transfer(model, appearance, pose, shared.cache))

    triggers = [*opened, looks.chosen.change, moves.chosen.change]
    notice.on(triggers, run, [shared.model, looks.chosen, moves.chosen], screen.outputs)


def _edit(opened: list[Any], shared: _Shared) -> None:
    notice, state = Notice("edit"), gr.State()
    with gr.Row():
        source = Picker("edit-source", "the picture", shared.examples, "Figure 1")
        canvas = picture(label="Click a joint, then its new place", buttons=[], elem_id="canvas")
        result = picture(label="Redrawn", elem_id="edit-picture")
    with gr.Row(equal_height=True):
        held = gr.Dropdown([], label="Joint to move", info="Also those that are out of view")
        sizes = [gr.Slider(0.5, 1.3, 1, step=0.05, label=label) for label in ("Height", "Width")]
        reset = gr.Button("Start again")
    outputs = [state, canvas, result, held]

    def showing(draft: Draft) -> list[Any]:
        joints = gr.update(choices=list(draft.pose.skeleton.joints), value=draft.held)
        return [draft, draft.canvas(), draft.drawn(), joints]

    def start(model: Model, upload: Upload) -> list[Any]:
        return [*showing(Draft.start(model, upload)), 1, 1]

    def resume(model: Model, upload: Upload, draft: Draft | None) -> list[Any]:
        """Edits outlast a visit to another tab, unless another model was opened there."""
        if draft and draft.generator is model.generator:
            return [*showing(draft), *draft.size]
        return start(model, upload)

    def changing(change: Any) -> Any:
        return lambda draft, *values: showing(change(draft, *values)) if draft else [gr.skip()] * len(outputs)

    def click(draft: Draft, event: gr.SelectData) -> list[Any]:
        return showing(draft.clicked(event.index))

    notice.on(opened, resume, [shared.model, source.chosen, state], [*outputs, *sizes])
    notice.on([source.chosen.change, reset.click], start, [shared.model, source.chosen], [*outputs, *sizes])
    notice.on([canvas.select], click, [state], outputs, mode="multiple")
    notice.on([held.input], changing(Draft.holding), [state, held], outputs)
    notice.on([slider.input for slider in sizes], changing(Draft.resized), [state, *sizes], outputs)


def _parts(opened: list[Any], shared: _Shared) -> None:
    notice = Notice("parts")
    with gr.Row():
        wearer = Picker("parts-wearer", "the picture to change", shared.examples, "Figure 1")
        lender = Picker("parts-lender", "the picture to take parts from", shared.examples, "Figure 2")
        result = picture(label="With those parts", elem_id="parts-picture")
    parts = gr.CheckboxGroup(["top"], value=["top"], label="Parts to take")

    def run(model: Model, own: Upload, other: Upload, names: list[str]) -> list[Any]:
        chosen = [name for name in model.parts if name in names]
        swapped = tasks.swap(model, own, other, chosen)
        ticks = {} if len(chosen) == len(names) else {"value": chosen}  # or a tick made meanwhile would be undone
        return [swapped, gr.update(choices=model.parts, **ticks)]

    triggers = [*opened, wearer.chosen.change, lender.chosen.change, parts.input]
    notice.on(triggers, run, [shared.model, wearer.chosen, lender.chosen, parts], [result, parts])


def _sample(opened: list[Any], shared: _Shared) -> None:
    notice = Notice("sample")
    with gr.Row():
        source = Picker("sample-source", "the picture", shared.examples, "Figure 1")
        with gr.Column(scale=2):
            with gr.Row(equal_height=True):
                keep = gr.Radio(["nothing", "pose", "appearance"], value="pose", label="Keep from the picture", scale=3)
                seed = gr.Number(0, precision=0, label="Seed", min_width=100)
                again = gr.Button("Sample again", variant="primary")
            gallery = gr.Gallery(show_label=False, columns=4, format="png", buttons=["download"], elem_id="samples")

    def run(model: Model, upload: Upload, kept: str, number: int | None) -> list[Any]:
        return [tasks.sample(model, upload, kept, number or 0)]

    again.click(lambda number: (number or 0) + 1, seed, seed)
    triggers = [*opened, source.chosen.change, keep.input, seed.change]
    notice.on(triggers, run, [shared.model, source.chosen, keep, seed], [gallery])


def _model(shared: _Shared, first: Model) -> None:
    notice = Notice("model")
    with gr.Row():
        with gr.Column():
            hint = "A run folder, a .keras or a .tflite file on this machine. Leave it empty for the shipped models."
            path = gr.Textbox(first.path, label="Your run", info=hint, placeholder="runs/mine", max_lines=1)
            load = gr.Button("Open", variant="primary")
            abilities = gr.Textbox(first.abilities(), label="What it can do", lines=7, interactive=False)
        with gr.Column():
            part = gr.Radio(["estimator", "generator"], value="estimator", label="Export")
            precision = gr.Radio(["float32", "float16", "int8"], value="float16", label="Precision")
            export = gr.Button("Make the TFLite file")
            file = gr.File(label="Download", interactive=False, elem_id="tflite")

    def open_model(text: str | None) -> list[Any]:
        name = (text or "").strip()
        model = Model(expanduser(name) if name else None)  # noqa: PTH111 (Path's raises on an unknown user)
        return [model, model.abilities(), None]

    def make(model: Model, *choices: Any) -> list[Any]:
        return [str(tasks.export(model, shared.cache, *choices))]

    notice.on([load.click, path.submit], open_model, [path], [shared.model, abilities, file])
    notice.on([export.click], make, [shared.model, part, precision], [file])


def build(first: Model, examples: dict[str, Path], cache: Path) -> gr.Blocks:
    with gr.Blocks(title="dgpose studio", analytics_enabled=False, delete_cache=(600, KEPT_HOURS * 3600)) as page:
        gr.Markdown(f"# dgpose studio\nYour files stay on this machine. {LIMITS}")
        shared = _Shared(gr.State(first), examples, cache)
        tabs = {"Pose": _pose, "Transfer": _transfer, "Edit": _edit, "Parts": _parts, "Sample": _sample}
        for name, fill in tabs.items():
            with gr.Tab(name) as tab:
                fill([tab.select, page.load] if fill is _pose else [tab.select], shared)
        with gr.Tab("Model"):
            _model(shared, first)
    return page
