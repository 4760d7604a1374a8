"""A stand-in for cv2.VideoCapture on a V4L2 camera."""

import time

import cv2
import numpy as np


class Webcam:
    """Install `capture` as cv2.VideoCapture. Frames are blue first, as OpenCV gives them."""

    def __init__(self, rgb=(200, 30, 30), index=0, fps=30):
        self.rgb, self.index, self.fps = rgb, index, fps
        self.plugged_in = self.has_mjpeg = True
        self.settings = {}
        self.open_captures = self.decoded = 0

    def capture(self, device, interface=cv2.CAP_ANY):
        return _Capture(self, self.plugged_in and device == self.index)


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
        pixels = np.full((480, 640, 3), self._webcam.rgb[::-1], np.uint8)
        if self._webcam.settings.get(cv2.CAP_PROP_CONVERT_RGB, 1):
            return True, pixels
        # The driver's bytes, in one row.
        raw = cv2.imencode(".jpg", pixels)[1] if self._webcam.has_mjpeg else pixels[:, :, :2]
        return True, raw.reshape(1, -1)

    def release(self):
        self._webcam.open_captures -= self._opened
        self._opened, self._dead = False, True
