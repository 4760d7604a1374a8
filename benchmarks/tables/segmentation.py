"""The tables of what segmenters score and take."""

from __future__ import annotations

from typing import Any

from benchmarks.tables.cells import Rows


def segmenters(figures: Any) -> Rows:
    rows: Rows = [["scored on", "pictures", "input", "mIoU", "against float", "training, CPU minutes"]]
    for row in figures:
        scores = f"{row['miou']:.3f}", f"{row['miou'] - row['float_miou']:+.3f}"
        took = f"{row['cpu_seconds'] / 60:.1f}" if row["cpu_seconds"] else "-"
        rows.append([row["data"], str(row["count"]), "{}x{}".format(*row["input"]), *scores, took])
    return rows


def camvid_classes(figures: Any) -> Rows:
    per_class = figures[0]["per_class"]
    return [["class", *per_class], ["IoU", *(f"{its['iou']:.2f}" for its in per_class.values())]]


def tile_defects(figures: Any) -> Rows:
    defect = figures[1]["per_class"]["defect"]
    titles = {
        "precision": "pixel precision",
        "recall": "pixel recall",
        "found_at_5": "tiles found at 5% false alarms",
        "found": "found at its own limit",
        "false_alarms": "false alarms there",
    }
    return [
        ["defect IoU", *titles.values()],
        [f"{defect['iou']:.2f}", *(f"{defect[key]:.0%}" for key in titles)],
    ]


def lraspp(figures: Any) -> Rows:
    """Each network on its quickest runtime, and on LiteRT."""
    times: dict[str, dict[str, float]] = {}
    for row in figures:
        times.setdefault(row["network"], {})[row["runtime"]] = row["ms"]
    runtimes = "LiteRT int8", "LiteRT float32", "ONNX Runtime float32"
    rows: Rows = [["network", *(f"{runtime}, ms" for runtime in runtimes), "its quickest, ms"]]
    for network, its in times.items():
        best = min(its, key=its.__getitem__)
        rows.append([network, *(f"{its[runtime]:.1f}" for runtime in runtimes), f"{its[best]:.1f} ({best})"])
    return rows
