"""Training's time and memory as the photos, the classes and the pixels grow. Linux only.

python -m benchmarks.scale
"""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks import command, publish
from benchmarks.drawn import drawn, write_drawn

# Classes, photos a class, their size, and train's options. Small inputs leave the data's handling to show.
SMALL = ("--size", 32, "--epochs", 1, "--batch", 128)
CASES = (
    (10, 1_250, (64, 48), SMALL),
    (10, 5_000, (64, 48), SMALL),
    (1_000, 12, (64, 48), SMALL),
    (2, 100, (4000, 3000), ("--epochs", 1)),
)
COPIES = 200


def one(classes: int, each: int, size: tuple[int, int], options: tuple[object, ...]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        data = write_drawn(Path(scratch, "photos"), classes, each, size)
        # Copies under another label, far from their originals in the order of reading.
        planted = min(COPIES, each) * (size[0] < 100)
        for number in range(planted):
            drawn(0, number, size).save(data / f"class{classes - 1}/copy{number}.png")
        start_s = time.perf_counter()
        with subprocess.Popen(
            command("train", data, "--out", scratch, *options, "--json"), stdout=subprocess.PIPE
        ) as run:
            assert run.stdout is not None
            result, usage = json.load(run.stdout), os.wait4(run.pid, 0)[2]
    return {
        "classes": classes,
        "photos": classes * each,
        "photo_px": size,
        "options": " ".join(map(str, options)),
        "seconds": time.perf_counter() - start_s,
        "cpu_s": usage.ru_utime + usage.ru_stime,
        "peak_mb": usage.ru_maxrss / 1024,
        "copies_planted": planted,
        "copies_found": len(result["copies"]["under_two_labels"]),
    }


if __name__ == "__main__":
    publish("scale", [one(*case) for case in CASES])
