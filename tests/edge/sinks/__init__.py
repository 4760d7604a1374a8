import numpy as np

from edge.live.figures import Row
from edge.sinks import Answer
from tests.helpers import RED, tinted

ROW = Row(
    time="2026-01-01T00:00:00+00:00",
    label="café",
    score=0.9,
    fps=30.0,
    latency_p50_ms=9.0,
    latency_p95_ms=12.0,
    inference_ms=5.0,
    dropped=0,
    power_w=None,
    joules_per_frame=None,
    temperature_c=None,
    throttling=None,
    frames=30,
    elapsed_s=1.0,
    runtime="LiteRT int8",
    skipped=0,
    unknown=0.0,
    best_guess="café",
    model="model-1",
)


def answer(label, unknown=False):
    return Answer(tinted(RED), label, 0.9, unknown, np.array([0.9, 0.1]), None)
