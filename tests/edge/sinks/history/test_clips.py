import os
import shutil
import subprocess

import av
import numpy as np
import pytest

from edge.imaging.preprocessing import stretch
from edge.sources.tape import Format, Tape
from tests.device_scripts.test_camera import python_38
from tests.edge.sinks.history import kept
from tests.edge.sources.test_stream import server  # noqa: F401
from tests.fakes import clips
from tests.helpers import BLUE, CLONE, RED

# Blue from 8 s to 18 s, with a grey patch that tells the frames apart.
FRAMES = [np.full((72, 96, 3), RED if number < 80 else BLUE, np.uint8) for number in range(180)]
for number, frame in enumerate(FRAMES):
    frame[:16, :16] = number
CAMERA = "camera", "--engine", "smobilenet.tflite", "--no-unknown", "--clips", "2", "--source"


def decoded(path):
    with av.open(str(path)) as file:
        frames = list(file.decode(video=0))
        return [frame.time for frame in frames], [frame.to_ndarray(format="rgb24") for frame in frames]


def blue_clip():
    """Checks it, and gives its frames."""
    _, blue = kept()
    times, frames = decoded(blue["clip"])
    with av.open(str(blue["clip"])) as file:
        codec = file.streams.video[0].codec_context
        assert ("mp4" in file.format.name, codec.name, codec.pix_fmt) == (True, "h264", "yuv420p")
    assert times == pytest.approx([number / 10 for number in range(len(times))], abs=0.01)
    changed_s = next(time for time, frame in zip(times, frames) if frame[-1, -1, 2] > 128)
    assert 1 < changed_s < blue["clip_s"] < changed_s + 2 and changed_s < 5 < times[-1] - changed_s < 8
    return frames


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_h264_is_copied_from_before_the_event(cli, models, name):
    video = clips.record(name, FRAMES, g="20", sc_threshold="0")
    assert "Warning" not in cli(*CAMERA, video).err
    frames, originals = blue_clip(), [frame.tobytes() for frame in decoded(video)[1]]
    first = originals.index(frames[0].tobytes())
    assert [frame.tobytes() for frame in frames] == originals[first : first + len(frames)]


@pytest.mark.parametrize(("name", "codec"), [("a.avi", "mjpeg"), ("a.h264", "libx264")])
def test_other_video_is_encoded(cli, models, name, codec):
    assert "Warning" not in cli(*CAMERA, clips.record(name, FRAMES, codec)).err
    assert blue_clip()[0][-1, -1].tolist() == pytest.approx(RED, abs=8)


def test_what_is_cropped_away_is_in_no_clip(cli, models):
    cli(*CAMERA, clips.record("a.mp4", FRAMES), "--crop", "0.5,0,1,0.99")
    assert {frame.shape for frame in blue_clip()} == {(70, 48, 3)}


def test_a_phones_clip_is_upright(cli, models):
    clips.set_display_matrix(video := clips.record("a.mp4", FRAMES), 0, 1, -1, 0)
    cli(*CAMERA, video)
    assert {frame.shape for each in kept() for frame in decoded(each["clip"])[1]} == {(96, 72, 3)}


def test_a_streams_packets_are_copied(cli, models, server):  # noqa: F811
    originals = decoded(clips.record("live.ts", FRAMES[:40], g="20"))[1]
    cli(*CAMERA, f"{server.url}/live.ts", "--settle", 0, "--frames", 6)
    clip = next(each["clip"] for each in kept() if each["clip"])
    assert decoded(clip)[1][0].tobytes() in [frame.tobytes() for frame in originals]


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.avi", "mjpeg")])
def test_python_38_with_the_oldest_pyav_keeps_pictures_and_clips(models, name, codec):
    command = [
        python_38(),
        "-m",
        "smobilenet",
        *CAMERA,
        clips.record(name, FRAMES, codec, g="20"),
        "--pictures",
    ]
    subprocess.run(command, env={**os.environ, "PYTHONPATH": str(CLONE)}, check=True)
    assert blue_clip() and all(each["picture"].is_file() for each in kept())


def test_without_an_encoder_clips_are_copied_or_else_refused_at_the_start(cli, models, monkeypatch):
    copied, encoded = clips.record("a.mp4", FRAMES[:20]), clips.record("a.avi", FRAMES[:20], "mjpeg")
    monkeypatch.setattr(av, "codecs_available", av.codecs_available - {"libx264"})
    assert cli(*CAMERA, encoded).refused("no libx264", "--pictures")
    assert cli(*CAMERA, copied, "--rotate", 90).refused("no libx264")
    assert cli(*CAMERA, copied).status == 0 and kept()[-1]["clip"].is_file()


@pytest.mark.parametrize("failing", [range(20, 40), range(20, 256)])
def test_an_event_gets_no_clip_of_the_time_before_the_encoder_failed(cli, models, monkeypatch, failing):
    def stretch_or_fail(picture, width, height):
        pixels = stretch(picture, width, height)
        if int(pixels[4, 4, 0]) in failing:
            raise MemoryError("no room")
        return pixels

    monkeypatch.setattr("edge.sinks.history.h264.stretch", stretch_or_fail)
    assert "Encoding clips failed (no room)" in cli(*CAMERA, clips.record("a.avi", FRAMES, "mjpeg")).err
    if 80 in failing:
        assert kept()[-1]["clip"] is None
    else:
        assert blue_clip()


def test_the_tape_is_bounded_and_a_new_format_ends_a_take(monkeypatch):
    monkeypatch.setattr("edge.sources.tape.MOST_BYTES", 1000)
    tape, first = Tape(2), Format()
    for number in range(100):
        tape.add(first, b"x", number % 10 == 0, number / 10 - 3600 * (number > 50))
    take = tape.take()
    assert len(take.packets) == 30 and take.packets[0].key and tape.now_s == pytest.approx(9.8, abs=0.01)
    tape.add(second := Format(), b"x", True, 0)
    assert take.ended and len(take.packets) == 30
    for number in range(100):
        tape.add(second, bytes(100), False, number / 10)
    assert not tape.take().packets


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.avi", "mjpeg")])
def test_a_browser_plays_it(cli, models, name, codec):
    cli(*CAMERA, clips.record(name, FRAMES, codec))
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(kept()[-1]["clip"].absolute().as_uri())
        page.evaluate("() => { const v = document.querySelector('video'); v.muted = true; return v.play() }")
        page.wait_for_function("document.querySelector('video').currentTime > 0.2")
        assert page.evaluate("document.querySelector('video').videoWidth") == 96
