"""Figures as text and as JSON."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dgpose_tf.evaluation.pck import THRESHOLDS
from dgpose_tf.files import write_text

VERSION = 1


def table(columns: Sequence[str], rows: Mapping[str, Sequence[Any]]) -> str:
    """None is shown as a dash, and a row of nothing else is left out."""

    def cell(value: Any) -> str:
        return "-" if value is None else f"{value:.1f}" if isinstance(value, float) else str(value)

    lines = {"": columns, **{title: values for title, values in rows.items() if set(values) != {None}}}
    width = max(map(len, lines))
    return "\n".join(title.ljust(width) + "".join(cell(v).rjust(16) for v in values) for title, values in lines.items())


def write_json(path: Path, figures: Mapping[str, Any]) -> None:
    write_text(path, json.dumps({"version": VERSION, "thresholds": THRESHOLDS, **figures}, indent=1))
