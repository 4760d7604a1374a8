import cv2
import pytest

from edge.errors import UserError
from edge.sources import NoFrameYet
from edge.sources.usb import UsbCamera, camera_indices
from tests.fakes.board import write_tree


def test_metadata_and_codec_nodes_are_passed_over(tmp_path):
    nodes = {"video2": ("usb1/1-1", 0), "video3": ("usb1/1-1", 1), "video10": ("platform/codec", 0)}
    (tmp_path / "sys/class/video4linux").mkdir(parents=True)
    for name, (device, index) in nodes.items():
        folder = tmp_path / "sys/devices" / device / name
        write_tree(folder, {"index": index})
        (tmp_path / "sys/class/video4linux" / name).symlink_to(folder)
    assert camera_indices(tmp_path) == [2]


def test_finds_the_camera_and_asks_for_mjpeg(webcam):
    webcam.index = 2
    camera = UsbCamera()
    assert camera.name == "camera 2"
    assert webcam.settings[cv2.CAP_PROP_FOURCC] == cv2.VideoWriter_fourcc(*"MJPG")
    camera.close()
    assert webcam.open_captures == 0


def test_no_camera_names_the_way_on(webcam):
    webcam.plugged_in = False
    with pytest.raises(UserError, match="--source"):
        UsbCamera()


def test_an_unplugged_camera_is_found_again_under_its_new_number(webcam):
    camera = UsbCamera()
    webcam.plugged_in, webcam.index = False, 2
    for _ in range(2):
        with pytest.raises(NoFrameYet):
            camera.read()
    webcam.plugged_in = True
    assert camera.read().picture.getpixel((0, 0)) == webcam.rgb
    assert webcam.open_captures == 1
