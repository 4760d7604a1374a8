"""Makes the model files of `pretrained-anomaly` again from its weights.

python -m benchmarks.extractor VARIED_PHOTOS
"""

from __future__ import annotations

import shutil
import sys
from pathlib import Path

from convert.run import convert
from edge.core.metadata import InputSpec, ModelMetadata
from edge.core.pretrained import ANOMALY_FOLDER
from edge.tasks.anomaly.memory import DEFECT, FEATURES, GOOD
from edge.util.scratch import scratch_folder
from training.engine.checkpoint import Checkpoint, checkpoint_bytes
from training.tasks.anomaly.dataset import WANTED_PX
from training.tasks.anomaly.run import pretrained_extractor


def main(photos: Path) -> None:
    network, spec = pretrained_extractor(), InputSpec.square(WANTED_PX)
    metadata = ModelMetadata(
        [GOOD, DEFECT], spec, network.arch, "", "no parts yet", False, task="anomaly", outputs=[FEATURES]
    )
    with scratch_folder() as folder:
        (folder / "smobilenet.pt").write_bytes(checkpoint_bytes(Checkpoint(network, metadata)))
        for outcome in convert(folder / "smobilenet.pt", folder, [photos]).outcomes:
            print(f"{outcome.name} deviates by {outcome.verdict.deviation:.3f}")
        for name in ("smobilenet.tflite", "smobilenet.fp16.onnx"):
            shutil.copy(folder / name, ANOMALY_FOLDER)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
