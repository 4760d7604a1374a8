import base64
import contextlib
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cv2
import numpy as np
import pytest

from edge.sources.stream import public_name
from tests.helpers import RED, write_video

PASSWORD = "hunter2"


class Mjpeg(BaseHTTPRequestHandler):
    """An IP camera that hangs up after 15 frames."""

    def do_GET(self):
        if self.path == "/clip.avi":
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + Path("clip.avi").read_bytes())
            return
        allowed = self.headers["Authorization"] == f"Basic {base64.b64encode(b'me:hunter2').decode()}"
        self.send_response(200 if allowed else 401)
        self.send_header("WWW-Authenticate", 'Basic realm="camera"')
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        jpeg = cv2.imencode(".jpg", np.full((120, 160, 3), RED[::-1], np.uint8))[1].tobytes()
        head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
        with contextlib.suppress(OSError):
            for _ in range(15 * allowed):
                self.wfile.write(head + jpeg + b"\r\n")
                time.sleep(0.02)

    def log_message(self, *_):
        pass


@pytest.fixture
def host():
    with ThreadingHTTPServer(("127.0.0.1", 0), Mjpeg) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_stream_is_read_and_reconnected_and_its_password_is_kept_out(cli, models, host):
    url = f"http://me:{PASSWORD}@{host}/video?pwd={PASSWORD}"
    result = cli("camera", "--engine", "smobilenet.tflite", "--source", url, "--frames", 16, "--log", "a.csv")
    assert result.status == 0 and f"Lost http://{host}." in result.err
    written = (models / "a.csv").read_text() + (models / "a.json").read_text()
    assert ",red," in written and PASSWORD not in written + result.err + result.out


def test_a_file_is_not_replayed_as_if_it_were_live(cli, models, host):
    write_video(models / "clip.avi", [RED] * 5)
    source = f"http://{host}/clip.avi"
    assert cli("camera", "--engine", "smobilenet.tflite", "--source", source, "--seconds", 2).refused(
        "Download it"
    )


@pytest.mark.parametrize("command", ["camera", "doctor"])
def test_a_wrong_password_is_not_repeated(cli, models, host, command):
    result = cli(command, "--engine", "smobilenet.tflite", "--source", f"http://me:wrong1@{host}/")
    said = result.out + result.err
    assert result.status and "the password" in said and "wrong1" not in said


@pytest.mark.parametrize(
    "rest",
    [
        "me:s3cret@cam/a",
        "me:s3@cret@cam",
        "me:s3/cret@cam/a",
        "cam/user=me&password=s3cret",
        "cam?key=s3cret",
    ],
)
def test_no_form_of_address_shows_its_secret(rest):
    assert public_name(f"rtsp://{rest}") in ("rtsp://cam", "rtsp://...")
