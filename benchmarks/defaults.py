"""Default training and conversion, timed as whole commands.

python -m benchmarks.defaults DATA...
"""

from __future__ import annotations

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks import publish, smobilenet


def seconds(*words: object) -> float:
    start_s = time.perf_counter()
    smobilenet(*words)
    return round(time.perf_counter() - start_s, 1)


def one_run(data: Path) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as out:
        train_s = seconds("train", data, "--out", out)
        convert_s = seconds("convert", Path(out, "smobilenet.pt"), "--out", out)
    return {"data": data.name, "train_s": train_s, "convert_s": convert_s}


if __name__ == "__main__":
    publish("defaults", [one_run(Path(folder)) for folder in sys.argv[1:]])
