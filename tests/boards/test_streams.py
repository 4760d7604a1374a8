"""Debian's OpenCV with real GStreamer, and a real RTSP server on loopback."""

import os
import subprocess
import sys
import zipfile

import pytest

from tests.helpers import CLONE

BLUE = "videotestsrc is-live=true pattern=blue ! video/x-raw,width=320,height=240"
SERVER = f"""
import gi
gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtspServer as rtsp
Gst.init(None)
server, factory = rtsp.RTSPServer(address="127.0.0.1", service="0"), rtsp.RTSPMediaFactory()
factory.set_launch("( {BLUE},format=I420 ! jpegenc ! rtpjpegpay name=pay0 )")
permissions, token, auth = rtsp.RTSPPermissions(), rtsp.RTSPToken(), rtsp.RTSPAuth()
for right in ("access", "construct"):
    permissions.add_permission_for_role("viewer", "media.factory." + right, True)
factory.set_permissions(permissions)
token.set_string("media.factory.role", "viewer")
auth.add_basic(rtsp.RTSPAuth.make_basic("me", "hunter2"), token)
server.set_auth(auth)
server.get_mount_points().add_factory("/live", factory)
server.attach(None)
print(server.get_bound_port(), flush=True)
GLib.MainLoop().run()
"""


@pytest.fixture
def camera(debian_python, debian_litert, debian_pyav, trained, tmp_path):
    """Runs the camera on Debian's Python or on ours. Gives its status, and all that it said and wrote."""
    for wheel in (debian_litert, debian_pyav):
        zipfile.ZipFile(wheel).extractall(tmp_path / "site")

    def run(source, python=debian_python):
        command = [python, "-m", "smobilenet", "camera", "--engine", trained / "smobilenet.tflite"]
        environment = os.environ | {
            "PYTHONPATH": f"{CLONE}:{tmp_path}/site" if python == debian_python else ""
        }
        done = subprocess.run(
            [*command, "--source", source, "--frames", "10"],
            env=environment,
            capture_output=True,
            text=True,
            timeout=90,
        )
        return done.returncode, done.stdout + done.stderr + "".join(
            path.read_text("latin-1") for path in tmp_path.glob("logs/**/*.*")
        )

    return run


@pytest.fixture
def rtsp_host(debian_python):
    with subprocess.Popen([debian_python, "-c", SERVER], stdout=subprocess.PIPE, text=True) as server:
        port = server.stdout.readline().strip() or pytest.skip("needs gir1.2-gst-rtsp-server-1.0")
        yield f"127.0.0.1:{port}"
        server.terminate()


@pytest.mark.parametrize("ending", ["", " ! videoconvert ! video/x-raw,format=BGR ! appsink"])
def test_a_pipeline(camera, ending):
    status, said = camera(BLUE + ending)
    assert status == 0 and ",blue," in said


def test_a_wrong_pipeline_is_explained(camera):
    status, said = camera("nosuchsrc user-pw=hunter2 ! videoconvert")
    assert status == 2 and "gst-launch-1.0" in said and "hunter2" not in said


@pytest.mark.parametrize("way", ["our Python", "Debian's Python", "a pipeline"])
def test_rtsp_with_a_password(camera, debian_python, rtsp_host, way):
    def run(password):
        url = f"rtsp://me:{password}@{rtsp_host}/live"
        source = (
            f"rtspsrc location={url} protocols=tcp ! rtpjpegdepay ! jpegdec" if way == "a pipeline" else url
        )
        return camera(source, sys.executable if way == "our Python" else debian_python)

    status, said = run("hunter2")
    assert status == 0 and ",blue," in said and "hunter2" not in said
    status, said = run("hunter3")
    assert status == 2 and "hunter3" not in said and (way == "a pipeline" or "refuses the login" in said)
