import threading
from functools import partial

import cv2
import numpy as np
import pytest

from edge.sources import gstreamer, jetson_decoder, stream
from edge.sources.decoder import Decoder
from tests.edge.sources.test_stream import PASSWORD, opened, shows
from tests.fakes import clips
from tests.fakes.board import ORIN_NANO, write_tree
from tests.fakes.camera import Argus
from tests.helpers import RED, eventually


@pytest.fixture
def jetson_stream(tmp_path, monkeypatch):
    """Opens an RTSP address on a Jetson. FFmpeg reads a red clip for it, and GStreamer sees stripes."""
    clip, camera = (
        clips.record("a.h264", [np.full((720, 1280, 3), RED, np.uint8)] * 8, preset="ultrafast"),
        Argus(),
    )
    camera.release_s, camera.pipelines = 0, []

    def capture(pipeline, interface):
        camera.pipelines.append(pipeline)
        return camera.capture(pipeline, interface)

    monkeypatch.setattr(stream, "Decoder", lambda url, *rest: Decoder(str(clip), *rest))
    monkeypatch.setattr(cv2, "VideoCapture", capture)
    monkeypatch.setattr(jetson_decoder, "gstreamer_problem", lambda: None)
    monkeypatch.setattr("edge.sources.reconnecting.REOPEN_EVERY_S", 0)
    gstreamer.connector.cache_clear()
    url = f'rtsp://me:{PASSWORD}@127.0.0.1/a" ! b'
    return camera, partial(opened, url, root=write_tree(tmp_path, ORIN_NANO), least_px=288)


def test_a_jetsons_decoder_shrinks_the_frames_until_it_fails(jetson_stream, capfd):
    camera, open_stream = jetson_stream
    with open_stream() as source:
        assert source.read().picture.size == (512, 288)
        camera.plugged_in = False
        eventually(lambda: shows(source, RED))
    (pipeline,) = camera.pipelines
    assert '/a\\" ! b" protocols=tcp' in pipeline and "rtph264depay ! h264parse ! nvv4l2decoder" in pipeline
    said = capfd.readouterr().err
    assert said.count("Decoding in software") == 1 and PASSWORD not in said


def test_a_jetson_whose_pipeline_gives_nothing_decodes_in_software(jetson_stream):
    camera, open_stream = jetson_stream
    camera.plugged_in = False
    with open_stream() as source:
        assert shows(source, RED) and len(camera.pipelines) == 1 and camera.open_captures == 0


def test_a_jetsons_pipeline_that_opens_too_late_is_closed(jetson_stream, monkeypatch):
    (camera, open_stream), may_open, connected = jetson_stream, threading.Event(), gstreamer.connected
    monkeypatch.setattr(gstreamer, "OPEN_TIMEOUT_S", 0.01)
    monkeypatch.setattr(gstreamer, "connected", lambda *given: may_open.wait() and connected(*given))
    with open_stream() as source:
        assert shows(source, RED)
        eventually(lambda: camera.open_captures == 1)
        may_open.set()
        eventually(lambda: camera.open_captures == 0)
