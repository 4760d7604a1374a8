"""python examples/count_crossings.py MODEL [SOURCE]: counts what crosses the middle of the picture."""

import itertools
import sys

from smobilenet import Detector

source = sys.argv[2] if sys.argv[2:] else None
with Detector(sys.argv[1]) as detector:
    frames = detector.live(source, lines={"middle": (0.5, 0, 0.5, 1)})
    for totals, _ in itertools.groupby(frame.crossings["middle"] for frame in frames):
        print(totals)
