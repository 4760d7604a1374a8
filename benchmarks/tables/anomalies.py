"""The tables of what the anomaly model finds, and how quickly."""

from __future__ import annotations

from typing import Any

from benchmarks.tables.cells import Rows

SHARES = {
    "found_at_5": "found at 5%",
    "found": "found at its threshold",
    "false_alarms": "false alarms there",
}


def anomaly_accuracy(figures: Any) -> Rows:
    rows: Rows = [["data", "model", "AUROC", *SHARES.values(), "fitting, CPU s"]]
    for row in figures["accuracy"]:
        shares = (f"{row[key]:.1%}" if key in row else "-" for key in SHARES)
        rows.append([row["data"], row["model"], f"{row['auroc']:.3f}", *shares, f"{row['fit_s']:.0f}"])
    return rows


def anomaly_speed(figures: Any) -> Rows:
    least_ms = min(row["ms"] for row in figures["speed"] if row["model"] == "S-MobileNet")
    return [
        ["model", "input", "runtime", "ms", "times our quickest"],
        *(
            [row["model"], row["input"], row["runtime"], f"{row['ms']:.1f}", f"{row['ms'] / least_ms:.1f}"]
            for row in figures["speed"]
        ),
    ]
