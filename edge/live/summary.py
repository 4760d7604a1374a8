"""What is said at the end of a run."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from edge.live.figures import Period
from edge.pipeline import captions
from edge.runtime.model import Model


def summarise(model: Model, whole: Period, idle_w: float | None, log: Path | None) -> dict[str, Any]:
    above_idle = None
    if idle_w is not None and whole.power_w is not None and whole.fps:
        above_idle = (whole.power_w - idle_w) / whole.fps
    return {
        "runtime": model.runtime,
        "model": str(model.path),
        "frames": whole.frames,
        "dropped": whole.dropped,
        "skipped": whole.skipped,
        "unknown": whole.unknown_share,
        "seconds": whole.seconds,
        "fps": whole.fps,
        "inference_ms": whole.inference.percentile_ms(50),
        "latency_ms": whole.latency.percentile_ms(50),
        "latency_p95_ms": whole.latency.percentile_ms(95),
        "power_w": whole.power_w,
        "joules_per_frame": whole.joules_per_frame,
        "idle_w": idle_w,
        "joules_above_idle": above_idle,
        "log": str(log) if log else None,
    }


def describe(summary: dict[str, Any]) -> str:
    """Of one camera, or of several and their board."""
    lines = {
        "frames": "{frames} frames in {seconds:.1f} s on {runtime}, {dropped} dropped, {skipped} skipped",
        "fps": "  camera to result  {fps:.1f} FPS",
        "latency_ms": "  latency           {latency_ms:.1f} ms (p95 {latency_p95_ms:.1f} ms)",
        "inference_ms": "  model alone       {inference_ms:.1f} ms",
        "unknown": "  unknown           {unknown:.0%} of the frames",
        "power_w": "  power             {power_w:.2f} W",
        "joules_per_frame": "  energy            {joules_per_frame:.3f} J a frame",
        "joules_above_idle": "  above idle        {joules_above_idle:.3f} J a frame; idle is {idle_w:.2f} W",
        "log": "  log               {log}",
        "error": "  error             {error}",
    }
    if "regions" in summary and "inside" not in summary:
        lines["unknown"] = lines["unknown"].replace("frames", "regions")
    figures = [line.format(**summary) for key, line in lines.items() if summary.get(key) is not None]
    if "cameras" in summary:
        cameras = [f"{each['name']}: {describe(each)}" for each in summary["cameras"]]
        figures = [*cameras, *["The board, for the frames of all cameras:"] * bool(figures), *figures]
    if "counts" in summary:
        figures += [f"  {title:<17} {text}" for title, text in captions.summary_lines(summary)]
    return "\n".join(figures)
