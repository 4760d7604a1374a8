import os
import subprocess
import sys
import zipfile

from tests.helpers import CLONE


def test_the_wheel_alone_runs_the_main_job_from_another_folder(tmp_path, colours):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=CLONE, check=True
    )
    (wheel,) = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")

    def python(*words):
        environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
        return subprocess.check_output([sys.executable, *map(str, words)], env=environment, text=True)

    places = python("-c", "import edge, training, convert; print(edge, training, convert)")
    assert places.count(str(tmp_path / "site")) == 3
    python("-m", "smobilenet", "train", colours, "--size", 64, "--epochs", 0)
    python("-m", "smobilenet", "convert", "smobilenet.pt")
    for engine in ("smobilenet.trt", "pretrained"):
        assert "20 frames" in python(
            "-m", "smobilenet", "camera", "--engine", engine, "--source", colours / "red"
        )
