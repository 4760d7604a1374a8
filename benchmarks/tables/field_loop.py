"""The tables of collecting, reviewing and training again."""

from __future__ import annotations

from typing import Any

from benchmarks.tables.cells import Rows, points


def reviewing(figures: Any) -> Rows:
    def cells(row: dict[str, Any]) -> list[str]:
        counts = (str(row[key]) for key in ("frames", "wrong", "groups", "pure_groups"))
        return [*counts, f"{row['purity']:.1%}", str(row["taps"])]

    return [
        [
            f"of {figures['crops']} crops",
            "frames",
            "wrong suggestions",
            "groups",
            "pure groups",
            "purity",
            "taps",
        ],
        *([name, *cells(figures[name])] for name in ("collected", "reviewed")),
    ]


def retraining(figures: Any) -> Rows:
    def cells(row: dict[str, Any]) -> list[str]:
        gain = dict(zip(("mean", "low", "high"), (row["difference"], *row["interval"])))
        return [str(row["count"]), f"{row['old']:.1%}", f"{row['new']:.1%}", points(gain)]

    return [
        ["day", "crops", "before", "after", "gain in points, with its 95% interval"],
        *([day, *cells(row)] for day, row in figures["days"].items()),
    ]


def collecting(figures: Any) -> Rows:
    return [
        ["model", "frames", "kept", "ms a frame", "with `--collect`"],
        *(
            [
                f"`{name}`",
                str(row["frames"]),
                str(row["kept"]),
                *(f"{row[k]:.1f}" for k in ("without_ms", "with_ms")),
            ]
            for name, row in figures["cost"].items()
        ),
    ]
