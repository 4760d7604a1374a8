"""A stand-in for cv2.VideoCapture on a V4L2 camera, a laptop's camera, or a Jetson's CSI camera."""

import math
import re
import sys
import threading
import time

import cv2
import numpy as np


class Webcam:
    """Install `capture` as cv2.VideoCapture. Frames are blue first, as OpenCV gives them."""

    def __init__(self, rgb=(200, 30, 30), index=0, fps=30):
        self.rgb, self.index, self.fps = rgb, index, fps
        self.plugged_in = self.has_mjpeg = True
        self.settings, self.sizes = {}, [(640, 480)]
        self.open_captures = self.decoded = 0
        # A Logitech C270 leaves bytes before a JPEG's markers.
        self.pads_jpegs = False
        self.release_s = 0
        # On macOS. The user agrees when asked, and OpenCV can ask only from the main thread.
        self.authorised = False

    def capture(self, device, interface=cv2.CAP_ANY):
        if sys.platform == "darwin" and not self.authorised:
            self.authorised = threading.current_thread() is threading.main_thread()
            return _Capture(self, False)
        return _Capture(self, self.plugged_in and device == self.index)

    @property
    def size(self):
        """V4L2 gives the nearest that it has."""
        asked = [self.settings.get(key, 0) for key in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)]
        return min(self.sizes, key=lambda size: math.dist(size, asked))

    def picture(self):
        return np.full((*self.size[::-1], 3), self.rgb[::-1], np.uint8)


class Argus(Webcam):
    """nvarguscamerasrc and nvvidconv, looking at stripes one pixel wide."""

    def __init__(self):
        super().__init__()
        self.release_s = 1.0

    def capture(self, pipeline, interface):
        assert interface == cv2.CAP_GSTREAMER
        self._sizes = [tuple(map(int, size)) for size in re.findall(r"width=(\d+),height=(\d+)", pipeline)]
        # The default is 0, the nearest pixel. 1 is bilinear, and 2 to 5 are filters of 5 or 10 taps.
        method = re.search(r"nvvidconv[^!]* interpolation-method=([0-5]) ", pipeline)
        self._scaling = {0: cv2.INTER_NEAREST, 1: cv2.INTER_LINEAR}.get(
            int(method[1]) if method else 0, cv2.INTER_AREA
        )
        return _Capture(self, True)

    def picture(self):
        scene = np.zeros((*self._sizes[0][::-1], 3), np.uint8)
        scene[:, ::2] = 255
        return cv2.resize(scene, self._sizes[-1], interpolation=self._scaling)


class _Capture:
    def __init__(self, webcam, opened):
        self._webcam, self._opened, self._dead = webcam, opened, not opened
        webcam.open_captures += opened

    def isOpened(self):
        return self._opened  # Stays true after unplugging.

    def set(self, key, value):
        self._webcam.settings[key] = value
        return self._opened

    def get(self, key):
        fixed = {cv2.CAP_PROP_FPS: self._webcam.fps}
        fixed[cv2.CAP_PROP_FRAME_WIDTH], fixed[cv2.CAP_PROP_FRAME_HEIGHT] = self._webcam.size
        if not self._webcam.has_mjpeg:
            fixed[cv2.CAP_PROP_FOURCC] = cv2.VideoWriter_fourcc(*"YUYV")
        return float({**self._webcam.settings, **fixed}.get(key, 0))

    def grab(self):
        self._dead |= not self._webcam.plugged_in
        if not self._dead:
            time.sleep(1 / self._webcam.fps)
        return not self._dead

    def retrieve(self):
        if self._dead:
            return False, None
        self._webcam.decoded += 1
        pixels = self._webcam.picture()
        if self._webcam.settings.get(cv2.CAP_PROP_CONVERT_RGB, 1):
            return True, pixels
        # The driver's bytes, in one row.
        raw = cv2.imencode(".jpg", pixels)[1] if self._webcam.has_mjpeg else pixels[:, :, :2]
        if self._webcam.pads_jpegs:
            raw = np.insert(raw.ravel(), -2, np.ones(20, np.uint8))
        return True, raw.reshape(1, -1)

    def release(self):
        time.sleep(self._webcam.release_s * self._opened)
        self._webcam.open_captures -= self._opened
        self._opened, self._dead = False, True
