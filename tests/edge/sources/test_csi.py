import re
import sys
import time
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import pytest

from edge.core.errors import UserError
from edge.imaging.preprocessing import as_image
from edge.live.feed import Feed
from edge.sources import NoFrameYet, gstreamer
from edge.sources.choose import SourceSettings, open_source
from tests.fakes import picamera2
from tests.fakes.board import ORIN_NANO, PI_5, write_tree
from tests.fakes.camera import Argus
from tests.fakes.picamera2 import SENSOR_DELAY_S, WEBCAM


@pytest.fixture
def on_a_pi(tmp_path):
    return SourceSettings(least_px=240, root=write_tree(tmp_path, PI_5))


@pytest.fixture
def on_a_jetson(tmp_path):
    sensor = {"sys/class/video4linux/video0/name": "vi-output, imx219 9-0010"}
    return SourceSettings(least_px=240, root=write_tree(tmp_path, ORIN_NANO | sensor))


def test_a_pi_takes_its_csi_camera_first_with_the_full_view(csi, webcam, on_a_pi):
    with closing(open_source(None, on_a_pi)) as source:
        frame = source.read()
        assert time.perf_counter() - frame.captured_s >= SENSOR_DELAY_S * 0.99
    assert source.name == "CSI camera 0, mode 1640x1232" and csi.mode["crop_limits"][:2] == (0, 0)
    assert as_image(frame.picture).size == (320, 240) and csi.open_cameras == 0


@pytest.mark.parametrize(("least_px", "mode"), [(700, "640x480"), (800, "1296x972"), (9000, "2592x1944")])
def test_small_regions_get_a_larger_mode_that_fits_in_memory(csi, on_a_pi, monkeypatch, least_px, mode):
    sizes = [(640, 480), (1296, 972), (2592, 1944), (4056, 3040)]
    monkeypatch.setattr(picamera2, "MODES", [{**picamera2.MODES[1], "size": size} for size in sizes])
    with closing(open_source("csi", replace(on_a_pi, least_px=least_px))) as source:
        assert source.name.endswith(mode)


def test_frames_that_are_not_wanted_are_given_back(csi, on_a_pi):
    source = open_source("csi", on_a_pi)
    for _ in range(8):
        with pytest.raises(NoFrameYet):
            source.read(lambda: False)
    assert source.read()


def test_a_hung_csi_camera_is_opened_again(csi, on_a_pi):
    source = open_source("csi:0", on_a_pi)
    csi.hung = True
    for _ in range(2):
        with pytest.raises(NoFrameYet):
            source.read()
    csi.hung = False
    assert source.read() and csi.open_cameras == 1


def test_a_webcam_is_left_to_opencv(csi, webcam, on_a_pi):
    csi.listed = [WEBCAM]
    assert open_source(None, on_a_pi).name == "camera 0"


def test_with_no_camera_both_kinds_are_explained(csi, webcam, on_a_pi, monkeypatch):
    csi.busy, webcam.plugged_in = True, False
    with pytest.raises(UserError, match=r"(?s)rpicam-hello.*Plug one in"):
        open_source(None, on_a_pi)
    monkeypatch.setitem(sys.modules, "picamera2", None)
    with pytest.raises(UserError, match=r"(?s)python3-picamera2.*Plug one in"):
        open_source(None, on_a_pi)


def test_a_jetson_asks_argus_for_the_whole_sensor_scaled_down(on_a_jetson, webcam, monkeypatch):
    asked = []

    def capture(text, interface):
        asked.append(text)
        assert interface == cv2.CAP_GSTREAMER
        return webcam.capture(0 if "width=3280" in text else None)

    monkeypatch.setattr(cv2, "VideoCapture", capture)
    monkeypatch.setattr(gstreamer, "gstreamer_problem", lambda: None)
    assert open_source(None, on_a_jetson).name == "CSI camera 0, mode 3280x2464"
    assert re.findall(r"width=(\d+),height=(\d+)", asked[0]) == [("1640", "1232"), ("320", "240")]


@pytest.mark.parametrize(("has_lens_motor", "af_mode"), [(True, 2), (False, 0)])
def test_a_lens_that_can_focus_keeps_doing_so(csi, on_a_pi, has_lens_motor, af_mode):
    csi.has_lens_motor = has_lens_motor
    assert open_source("csi", on_a_pi).read() and csi.af_mode == af_mode


@pytest.fixture
def argus(monkeypatch):
    camera = Argus()
    monkeypatch.setattr(cv2, "VideoCapture", camera.capture)
    monkeypatch.setattr(gstreamer, "gstreamer_problem", lambda: None)
    return camera


def test_a_jetson_scales_without_aliasing(on_a_jetson, argus):
    assert np.std(as_image(open_source("csi", on_a_jetson).read().picture)) < 30


@pytest.mark.parametrize("started", [False, True])
def test_argus_is_given_its_second_to_stop(on_a_jetson, argus, started):
    with closing(Feed(open_source("csi", on_a_jetson))) as feed:
        if started:
            feed.start()
            assert feed.take(30)
    assert argus.open_captures == 0


@pytest.mark.skipif(gstreamer.gstreamer_problem() is None, reason="needs pip's OpenCV")
@pytest.mark.parametrize("name", ["csi", "videotestsrc ! videoconvert"])
def test_pips_opencv_is_named_as_the_cause(on_a_jetson, name):
    with pytest.raises(UserError, match=r"no GStreamer.*pip uninstall opencv-python"):
        open_source(name, on_a_jetson)
