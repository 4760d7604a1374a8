"""A network camera: a stream, or an address that gives one picture a request."""

from __future__ import annotations

import re
import socket
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from edge.core.errors import UserError, say
from edge.core.frame import Frame
from edge.core.protocols import Wanted
from edge.sources import NoCamera, NoFrameYet, always
from edge.sources.decoder import Decoder, NoVideo, import_pyav
from edge.sources.jetson_decoder import JetsonDecoder
from edge.sources.paced import paced_packets
from edge.sources.pi_decoder import PiDecoder, has_pi_decoder
from edge.sources.pixels import Converter
from edge.sources.reconnecting import Link, Reconnecting
from edge.sources.skipping import SkippingDecoder
from edge.sources.tape import Tape
from edge.sources.tls import tls_options
from edge.system.board import detect_board

SCHEMES = ("rtsp", "rtsps", "http", "https", "rtmp", "tcp", "udp")
TLS_PORTS = {"https": 443, "rtsps": 322}
TIMEOUT_S, POLL_FPS = 8.0, 10.0
OPTIONS = {
    # Over UDP, lost packets smear the picture.
    "rtsp_transport": "tcp",
    # In microseconds. By default FFmpeg studies a stream for 5 s before it gives a frame.
    "analyzeduration": "500000",
    # In bytes. It would read a megabyte before it believes in MJPEG.
    "formatprobesize": str(2**17),
    # For udp://, in bytes: a key frame comes as one burst.
    "buffer_size": str(2**22),
    "overrun_nonfatal": "1",
}
ESCAPES = "In a password, @ / ? # are written %40 %2F %3F %23."


def public_name(url: str) -> str:
    """The scheme and host alone: cameras take passwords before the host, in the path and in the query."""
    scheme, _, rest = url.partition("://")
    host = re.split("[/?#]", rest)[0].rpartition("@")[2]
    # Either side of a later @ may be a password, and so may what follows a colon and is no port.
    if re.search(r"[/?#].*@", rest) or not re.fullmatch(r"(\[[\w:.%]*\]|[\w.-]*)(:\d*)?", host):
        return f"{scheme}://..."
    return f"{scheme}://{host}"


def stream_url(typed: str) -> str:
    scheme, separator, rest = typed.partition("://")
    if scheme.lower() not in SCHEMES:
        raise UserError(f"A stream's address must start with one of {', '.join(f'{s}://' for s in SCHEMES)}")
    url = scheme.lower() + separator + rest
    try:
        parts = urlsplit(url)
        port = parts.port
        (parts.hostname or "").encode("idna")
    except ValueError:
        raise UserError(f"The stream's host or port is not valid. {ESCAPES}") from None
    if not port and parts.scheme in ("tcp", "udp"):
        raise UserError(f"The address needs a port, as in {parts.scheme}://HOST:5000")
    return url


class NetworkStream(Reconnecting):
    def __init__(
        self, url: str, least_px: int, max_fps: float, board: Path | None, tape: Tape | None
    ) -> None:
        """With `board`, the root of this system's files, a hardware decoder is used if there is one."""
        self._av, self._url, self.name = import_pyav(), url, public_name(url)
        self._least_px, self._max_fps, self._tape = least_px, max_fps, tape
        on_jetson = board and detect_board(board).kind == "jetson"
        self._jetson, self._pi_trusted = (
            JetsonDecoder(url, least_px) if on_jetson else None,
            threading.Event(),
        )
        if board and has_pi_decoder(board):
            self._pi_trusted.set()
        super().__init__(self._link, f"{self.name} {_silent(url)}", stall_s=1.25 * TIMEOUT_S)

    def _link(self) -> Link:
        # Always first, as it tells why a camera cannot be read, and what it sends.
        link = self._in_software()
        if not (self._jetson and isinstance(link, _Stream) and self._jetson.takes(link.codec, link.first)):
            return link
        link.close()
        if connection := self._jetson.open(self.name, link.codec, link.first):
            connection.fps = link.fps
            if self._tape:
                # GStreamer keeps the packets to itself.
                self._tape.from_source = False
        return connection or self._in_software()

    def _in_software(self) -> Link:
        av, url, deadline_s, format_name = self._av, self._url, time.monotonic() + TIMEOUT_S, None
        while True:
            try:
                return self._attempt(format_name)
            except (av.FFmpegError, NoVideo, OSError) as error:
                late = time.monotonic() >= deadline_s
                if late or not (url.startswith("udp") and isinstance(error, (av.InvalidDataError, NoVideo))):
                    # FFmpeg often calls a timeout invalid data.
                    silent = late and isinstance(error, av.FFmpegError)
                    raise NoCamera(f"{self.name} {_silent(url) if silent else _cause(error, url)}") from None
            # UDP is heard from wherever the sender has got to. Raw H.264, which rpicam-vid sends, cannot be
            # recognised between key frames, nor opened within a frame.
            format_name = "h264"

    def _attempt(self, format_name: str | None) -> Link:
        name, options, parts = self.name, dict(OPTIONS), urlsplit(self._url)
        if port := TLS_PORTS.get(parts.scheme):
            options.update(tls_options(name, parts.hostname or "", parts.port or port, TIMEOUT_S))
        request = partial(Decoder, self._url, options, TIMEOUT_S, format_name)
        with ExitStack() as stack:
            decoder = stack.enter_context(closing(request(self._tape)))
            frames = decoder.frames()
            first, _ = next(frames, (None, 0))
            if first is None:
                raise NoVideo("none of its frames can be decoded")
            if parts.scheme.startswith("http"):
                if decoder.codec.name in ("mjpeg", "png", "webp", "bmp") and next(frames, None) is None:
                    return _Polled(request, name, self._least_px)
                if _is_file(decoder):
                    # Not for good: some cameras serve a short clip while they start.
                    raise NoCamera(
                        f"{name} gives a file, not a live stream. Download it, and name it with --source."
                    )
            link = _Stream(decoder, first, name, self._least_px, self._max_fps, PiDecoder(self._pi_trusted))
            stack.pop_all()
            return link


def _is_file(decoder: Decoder) -> bool:
    if decoder.format == "hls":
        return bool(decoder.container.duration)
    # A live stream's length is missing, or absurd.
    frames, size_bytes = decoder.stream.frames, decoder.container.size or 0
    return decoder.format != "mpjpeg" and (0 < frames < 1e7 or 0 < size_bytes < 1e9)


def _cause(error: Exception, url: str) -> str:
    """What went wrong and its cure, to follow the stream's name."""
    errors = import_pyav().error
    if isinstance(error, (errors.HTTPUnauthorizedError, errors.HTTPForbiddenError)):
        return f"refuses the login. Check the user name and the password. {ESCAPES}"
    if isinstance(error, errors.HTTPNotFoundError):
        return "has nothing at that path. Look up the stream's address in the camera's manual."
    if isinstance(error, errors.HTTPError):
        return f"gives an error ({error.strerror}). It may be busy with another viewer, or still starting."
    if isinstance(error, ConnectionRefusedError):
        return "refuses the connection. Check the port, and that the camera's stream is switched on."
    if isinstance(error, (errors.ExitError, TimeoutError, socket.timeout)):
        return _silent(url)
    if isinstance(error, ssl.SSLError):
        return f"fails to start TLS ({error.reason}). Check the port, or leave the s out of the scheme."
    if isinstance(error, NoVideo):
        return f"answers, but {error}. Set the camera to H.264 or MJPEG, and check the address."
    if isinstance(error, errors.InvalidDataError):
        return "answers, but not with video. Name the stream or the snapshot, not the camera's web page."
    if isinstance(error, EOFError):
        return "hangs up without a frame. It may be busy with another viewer, or still starting."
    try:
        socket.getaddrinfo(urlsplit(url).hostname, 0)
    except socket.gaierror:
        return "names a host that is not known. Check its spelling and the network, or use its IP address."
    reason = getattr(error, "strerror", None) or type(error).__name__
    return f"cannot be read ({reason}). Check the address and the network."


def _silent(url: str) -> str:
    if url.startswith("udp"):
        return (
            f"has received no video for {TIMEOUT_S:g} s. Start the sender, with this machine as its target."
        )
    return f"has sent no video for {TIMEOUT_S:g} s. Check the address, and that the camera is on."


class _Stream:
    def __init__(
        self, decoder: Decoder, first: Any, name: str, least_px: int, max_fps: float, board: PiDecoder
    ) -> None:
        self._decoder, self._convert = decoder, Converter(decoder.codec, first, least_px)
        if decoder.format == "hls":
            decoder.packets = paced_packets(decoder.packets)
        self._frames = SkippingDecoder(decoder, max_fps, board)
        self.name, self.fps, self.codec, self.first = name, decoder.fps, decoder.codec.name, first
        # Joining between two key frames is no damage.
        decoder.damaged = self._warned = False

    def read(self, wanted: Wanted) -> Frame | None:
        # Looked at a frame late, as a stream that is cut ends in half a frame.
        damaged = self._decoder.damaged
        try:
            frame = self._frames.read(wanted)
        except NoVideo:
            return None
        if frame is None:
            return None
        if damaged and not self._warned:
            self._warned = True
            say(f"Warning: frames from {self.name} arrive damaged. Use a cable, or a lower bit rate.")
        captured_s = time.perf_counter()
        return Frame(self._convert(frame), captured_s)

    def close(self) -> None:
        self._frames.close()


class _Polled:
    fps = POLL_FPS

    def __init__(self, request: Callable[[], Decoder], name: str, least_px: int) -> None:
        self._request, self.name, self._least_px = request, name, least_px
        self._due_s = 0.0

    def read(self, wanted: Wanted = always) -> Frame | None:
        now_s = time.perf_counter()
        self._due_s = max(self._due_s + 1 / self.fps, now_s)
        time.sleep(self._due_s - now_s)
        if not wanted():
            raise NoFrameYet
        with suppress(import_pyav().FFmpegError, NoVideo), closing(self._request()) as decoder:
            captured_s = time.perf_counter()
            frame, _ = next(decoder.frames(), (None, 0))
            if frame is not None and not decoder.damaged:
                return Frame(Converter(decoder.codec, frame, self._least_px)(frame), captured_s)
        return None

    def close(self) -> None:
        pass
