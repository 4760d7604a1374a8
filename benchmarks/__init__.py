"""Side-by-side measurements. Each writes its figures, with the hardware, to results/."""

from __future__ import annotations

import json
from importlib import metadata
from pathlib import Path
from typing import Any

from edge.backends import available_cores
from edge.board import detect_board


def publish(name: str, figures: Any) -> None:
    result = {
        "cpu": detect_board().name,
        "cores": available_cores(),
        "versions": {
            package: metadata.version(package) for package in ("torch", "ai-edge-litert", "onnxruntime")
        },
        "figures": figures,
    }
    rounded = json.loads(json.dumps(result), parse_float=lambda text: round(float(text), 4))
    text = json.dumps(rounded, indent=2) + "\n"
    (Path(__file__).parent / "results" / f"{name}.json").write_text(text)
    print(text)
