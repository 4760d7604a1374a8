import json
import signal
import subprocess
import sys

import pytest

from edge.util.scratch import scratch, scratch_folder
from edge.util.stopping import STOP_SIGNALS
from tests.helpers import CLONE, RED, eventually, write_video

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="calls the C library")
COMMAND = """
import ctypes, multiprocessing, os, signal, sys, threading, time
from pathlib import Path
from edge.util import stopping
from edge.util.command import run_command
from edge.util.scratch import scratch, scratch_folder

libc = ctypes.CDLL(None)

def stuck(*_):
    # As in an engine's build, or a GPU that hangs: Python's own handler never gets its turn.
    mutex = ctypes.create_string_buffer(64)
    libc.pthread_mutex_lock(mutex), print("ready", flush=True), libc.pthread_mutex_lock(mutex)

def waiting():
    print("ready", flush=True), time.sleep(600)

def command(_):
    {}
    return 0

sys.exit(run_command(command, None))
"""


def start(*words, ignored=()):
    """Whatever we inherited: a shell ignores SIGINT for a background job, and nohup ignores SIGHUP."""

    def set_signals():
        for kind in STOP_SIGNALS:
            signal.signal(kind, signal.SIG_IGN if kind in ignored else signal.SIG_DFL)

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, *words], preexec_fn=set_signals, text=True, **pipes)


def run(lines, *signals, ignored=()):
    with start("-c", COMMAND.format("\n    ".join(lines)), ignored=ignored) as process:
        try:
            if signals:
                assert process.stdout.readline() == "ready\n"
                with pytest.raises(subprocess.TimeoutExpired):
                    process.wait(0.3)
            for kind in signals:
                process.send_signal(kind)
            out, err = process.communicate(timeout=60)
            return process.returncode, out, err
        finally:
            process.kill()


@pytest.mark.parametrize("work", ["waiting", "stuck"])
@pytest.mark.parametrize("stop", STOP_SIGNALS)
def test_no_stop_signal_leaves_scratch(tmp_path, stop, work):
    lines = [
        "with scratch_folder('.a-', Path()) as folder, scratch(Path('.b')) as file:",
        f"    (folder / 'c').touch(), file.touch(), {work}()",
    ]
    status, _, err = run(lines, stop, stop)
    assert status == 128 + stop and not list(tmp_path.iterdir()) and "Traceback" not in err


def test_scratch_goes_after_an_error_and_stays_once_renamed(tmp_path):
    with pytest.raises(KeyError), scratch_folder(parent=tmp_path) as folder:
        (folder / "a").touch()
        raise KeyError
    with scratch(tmp_path / "b") as file:
        file.touch()
        file.rename("kept")
    assert [path.name for path in tmp_path.iterdir()] == ["kept"]


def test_nohup_is_respected():
    assert run(["waiting()"], signal.SIGHUP, signal.SIGTERM, ignored=[signal.SIGHUP])[0] == 143


def test_ending_a_forked_worker_does_not_end_the_command():
    lines = [
        "stopping.GRACE_S, fork = 0, multiprocessing.get_context('fork')",
        "up = fork.Event()",
        "worker = fork.Process(target=lambda: (up.set(), time.sleep(600)))",
        "worker.start(), up.wait(), worker.terminate(), worker.join(), time.sleep(0.3)",
    ]
    assert run(lines) == (0, "", "")


def test_a_camera_that_is_slow_to_stop_is_waited_for():
    lines = [
        "stopped, stopping.CLOSING_S = threading.Event(), 60",
        "with stopping.on_stop(stopped.set):",
        "    print('ready', flush=True), stopped.wait()",
        "time.sleep(stopping.GRACE_S + 0.3), print('closed')",
    ]
    assert run(lines, signal.SIGTERM)[:2] == (0, "closed\n")


def test_a_stuck_loop_is_ended_after_its_reactions():
    lines = ["with stopping.on_stop(lambda: os.write(2, b'released')):", "    stuck()"]
    assert run(lines, signal.SIGINT) == (130, "", "released")


@pytest.mark.parametrize("stop", STOP_SIGNALS)
def test_a_stop_signal_gives_the_cameras_summary(models, stop):
    video = write_video(models / "long.avi", [RED] * 600, fps=10)
    with start(CLONE / "device_scripts/camera.py", "--source", video, "--realtime", "--json") as process:
        next(line for line in process.stderr if " FPS |" in line)
        process.send_signal(stop)
        out, _ = process.communicate(timeout=30)
    assert process.returncode == (138 if stop == signal.SIGUSR1 else 0)
    assert 0 < json.loads(out)["frames"] < 600


def test_sigterm_to_convert_leaves_nothing(trained, tmp_path):
    out = tmp_path / "out"
    with start("-m", "smobilenet", "convert", trained / "smobilenet.pt", "--out", out) as process:
        eventually(lambda: list(out.glob(".*")), timeout_s=120)
        process.terminate()
        process.communicate(timeout=60)
    assert process.returncode == 143 and not list(out.iterdir())


def test_native_output_goes_to_standard_error_up_to_the_exit():
    """nvarguscamerasrc uses printf, which holds its text back until the exit when the output is a pipe."""
    lines = [
        "import atexit",
        "libc.printf(b'GST_ARGUS: Cleaning up\\n'), os.system('echo child'), print('{}')",
        "atexit.register(os.write, 1, b'GST_ARGUS: Done Success\\n')",
    ]
    status, out, err = run(lines)
    assert (status, out) == (0, "{}\n") and err.count("GST_ARGUS") == 2 and "child" in err
