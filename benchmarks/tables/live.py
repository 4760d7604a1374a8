"""The tables of the live loop."""

from __future__ import annotations

from typing import Any

from benchmarks.tables.cells import Rows, mean_share

LOOP_COLUMNS = {
    "cpu_ms": "ms a frame",
    "decode_ms": "decoding",
    "resize_ms": "resizing",
    "model_ms": "model",
    "rest_ms": "the rest",
}


def loop(figures: Any) -> Rows:
    rows: Rows = [["video", "loop", "speed-up", *LOOP_COLUMNS.values()]]
    for video, loops in figures["files"].items():
        for name, row in loops.items():
            times = (f"{row[key]:.2f}" if key in row else "" for key in ("cpu_speed_up", *LOOP_COLUMNS))
            rows.append([video, f"{name}: {row['size_px']} px, {row['runtime']}", *times])
    return rows


def loop_streams(figures: Any) -> Rows:
    return [
        ["stream at 30 FPS", "option", "frames classified a second", "share of one core"],
        *(
            [
                row["stream"],
                f"`{row['options']}`" * bool(row["options"]),
                f"{row['fps']:.1f}",
                f"{row['cores']:.1%}",
            ]
            for row in figures["streams"]
        ),
    ]


def motion(figures: Any) -> Rows:
    same = "yes" if figures["labels"] == figures["labels_on_motion"] else "no"
    return [
        ["frames classified with `--on-motion`", "every change of label was seen"],
        [f"{figures['classified']} of {figures['frames']}", same],
    ]


def regions_accuracy(figures: Any) -> Rows:
    rows, keys = figures["accuracy"], ("right", "unknown", "best_guess_right")
    return [
        ["spaces", "models", "right and not unknown", "unknown", "best guess right"],
        [str(rows[0]["spaces"]), str(len(rows)), *(mean_share(rows, key) for key in keys)],
    ]


def regions_speed(figures: Any) -> Rows:
    return [
        ["source", "regions", "ms a frame", "of which the model", "ratio"],
        *(
            [
                name,
                str(row["regions"]),
                f"{row['frame_ms']:.0f}",
                f"{row['model_ms']:.0f}",
                f"{row['ratio']:.2f}",
            ]
            for name, row in figures["speed"].items()
        ),
    ]


def page(figures: Any) -> Rows:
    return [
        ["watching", "frames classified a second", "pictures sent a second", "cores used"],
        *(
            [who, f"{row['fps']:.1f}", f"{row['viewers_fps']:.1f}", f"{row['cores']:.2f}"]
            for who, row in figures.items()
        ),
    ]


def reader(figures: Any) -> Rows:
    keys = ("ours_frame_ms", "opencv_frame_ms", "ours_start_ms", "opencv_start_ms")
    return [
        ["video", "ms a frame", "with OpenCV's reader", "ms to the first frame", "with OpenCV's reader"],
        *([video, *(f"{row[key]:,.1f}" for key in keys)] for video, row in figures.items()),
    ]


def soak(figures: Any) -> Rows:
    runs = figures["tasks"].values()
    levels = {"memory_mb": "private memory, MB", "threads": "threads", "descriptors": "file descriptors"}
    folders = {"log": "log", "history": "history", "snapshots": "snapshots", "collected": "collected frames"}
    return [
        [f"{max(run['seconds'] for run in runs) / 60:.0f} minutes", *figures["tasks"]],
        *([key, *(f"{run[key]:,}" for run in runs)] for key in ("frames", "events")),
        *(
            [name, *("{:.3g}, then {:.3g}".format(*run["warm_and_most"][key]) for run in runs)]
            for key, name in levels.items()
        ),
        *(
            [
                f"{name}, share of the cap",
                *(_share(run["most_disk_mb"][key] / figures["cap_mb"]) for run in runs),
            ]
            for key, name in folders.items()
        ),
        ["faults", *(", ".join(run["faults"]) or "none" for run in runs)],
    ]


def _share(share: float) -> str:
    return f"{share:.0%}" if share else "off"


def kills(figures: Any) -> Rows:
    runs = figures.values()
    faults = {"lost": "lost", "unreadable": "could not be opened", "no_restart": "failed restarts"}
    kinds = {
        "log row": "log rows",
        "event": "events",
        "event's file": "pictures and clips",
        "total": "units of the totals",
        "shot": "shots",
        "collected frame": "collected frames",
        "review": "reviews",
    }
    return [
        ["", *figures],
        *(
            [f"kills of `{job}`", *(str(run["kills"][job]) for run in runs)]
            for job in ("train", "convert", "camera")
        ),
        *(
            [f"{name} checked", *(f"{run['checked'].get(key, 0):,}" for run in runs)]
            for key, name in kinds.items()
        ),
        *([name, *(str(run["faults"][key]) for run in runs)] for key, name in faults.items()),
    ]


def history_loop(figures: Any) -> Rows:
    return [
        ["model", "what is kept", "ms a frame, in all", "the history, on the loop", "on other threads"],
        *(
            [model, kept, f"{row['all_ms']:.1f}", f"{row['loop_ms']:.2f}", f"{row['others_ms']:.2f}"]
            for model, its in figures["loop"].items()
            for kept, row in its.items()
        ),
    ]


def history_page(figures: Any) -> Rows:
    spreads = figures["page"]
    names = [name for name in next(iter(spreads.values())) if name != "database_mb"]
    return [
        ["ms for", *(f"events {spread}" for spread in spreads)],
        *([name, *(f"{its[name]:,.0f}" for its in spreads.values())] for name in names),
        ["the database's size, in MB", *(f"{its['database_mb']:.0f}" for its in spreads.values())],
    ]
