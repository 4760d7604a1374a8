"""Running several cameras, each on a thread, while the main thread keeps the board's figures."""

from __future__ import annotations

import threading
import time
import traceback
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from typing import Any

from edge.app.board import Board
from edge.app.camera import Camera
from edge.app.camera_sinks import open_log
from edge.core.errors import UserError, say, speaking_as
from edge.live.figures import Tally, figures_row
from edge.live.summary import summarise
from edge.pipeline.result import Sink
from edge.sinks.log import CsvLog
from edge.sinks.status import StatusLine
from edge.sources import NoCamera
from edge.util.stopping import on_stop
from edge.util.threads import background

# Between tries at an absent camera. After any other failure it doubles, as each start opens a log.
WAIT_S, LONGEST_WAIT_S = 2.0, 60.0
# Short of what a stop signal allows, so that the summary is printed even if a camera hangs.
CLOSING_S = 2.5
POLL_S = 0.1
BOARD_FIGURES = ("power_w", "joules_per_frame", "idle_w", "joules_above_idle", "log")


class CameraThreads:
    def __init__(self, cameras: Sequence[Camera], board: Board) -> None:
        self._cameras, self._board, self._tally, self._stopping = cameras, board, Tally(), threading.Event()
        self._threads = {camera: background(partial(self._attend, camera)) for camera in cameras}

    def run(self) -> dict[str, Any]:
        """Gives the summary."""
        with ExitStack() as stack:
            log = self._open_log(stack)
            sinks: list[Sink] = [stack.enter_context(closing(StatusLine(""))), *([log] if log else [])]
            with on_stop(self.stop):
                self._watch(sinks)
            deadline_s = time.monotonic() + CLOSING_S
            for camera, thread in self._threads.items():
                # One that is still connecting has nothing to close.
                thread.join(max(0, deadline_s - time.monotonic()) * camera.progress.running)
        failed = [each.progress.fault and not each.progress.frames for each in self._cameras]
        if all(failed) and not self._stopping.is_set():
            raise UserError("No camera could run, for the reasons above. To keep trying, add --wait.")
        model = self._cameras[0].first.manager.model
        board = summarise(model, self._tally.whole, self._board.idle_w, log.path if log else None)
        cameras = [
            {
                "name": each.settings.name,
                "camera": each.settings.camera_id,
                **each.summary(),
                "error": each.progress.fault,
            }
            for each in self._cameras
        ]
        return {"cameras": cameras, **{key: board[key] for key in BOARD_FIGURES}}

    def stop(self) -> None:
        """From any thread. A slow trigger of one camera does not delay the pins of the next."""
        for camera in self._cameras:
            background(camera.stop).start()
        self._stopping.set()

    def _open_log(self, stack: ExitStack) -> CsvLog | None:
        """The one log that has watts, with the frames of all cameras."""
        logging = [camera.settings for camera in self._cameras if not camera.settings.no_log]
        if not (logging and self._board.monitor.meter):
            return None
        context = {**self._board.context(True), "source": f"all {len(self._cameras)} cameras"}
        return open_log(replace(logging[0], log=logging[0].log_folder / "board.csv"), context, stack)

    def _watch(self, sinks: Sequence[Sink]) -> None:
        tally, cameras, board = self._tally, self._cameras, self._board
        board.monitor.start()
        start_s, ended = time.perf_counter(), False
        for thread in self._threads.values():
            thread.start()
        while not ended:
            ended = self._stopping.wait(POLL_S) or not any(each.is_alive() for each in self._threads.values())
            if (elapsed_s := time.perf_counter() - start_s) < int(tally.whole.seconds) + 1 and not ended:
                continue
            tally.current.frames = sum(camera.progress.frames for camera in cameras) - tally.whole.frames
            period = tally.end_period(elapsed_s - tally.whole.seconds, 0, board.monitor.take_samples_w())
            models = [camera.first.manager.model for camera in cameras]
            row = figures_row(period, tally.recent(), board.monitor, elapsed_s, models)
            caption = " | ".join(f"{camera.settings.name}: {camera.progress.brief}" for camera in cameras)
            for sink in sinks:
                sink.second(replace(row, caption=caption))
            # A running camera feeds it with its frames, so it starves only if none of them gets any.
            if board.watchdog and not any(camera.progress.running for camera in cameras):
                board.watchdog.feed()

    def _attend(self, camera: Camera) -> None:
        """Runs it until it ends. Without --wait, it is tried only while another camera is at work."""
        progress, wait_s, spent = camera.progress, WAIT_S, False
        with speaking_as(camera.settings.speaker):
            while not camera.stopping.is_set():
                try:
                    if spent:
                        camera.renew()
                    spent = False
                    source, spent = camera.connect(), True
                    camera.run(source, self._board)
                    return
                except Exception as error:
                    self._note(camera, error)
                    wait_s = WAIT_S if isinstance(error, NoCamera) else min(2 * wait_s, LONGEST_WAIT_S)
                finally:
                    progress.close()
                due_s = time.monotonic() + wait_s
                while time.monotonic() < due_s and not camera.stopping.wait(5 * POLL_S):
                    at_work = (
                        its.is_alive() and not each.progress.fault for each, its in self._threads.items()
                    )
                    if not progress.retried or not (camera.settings.wait or any(at_work)):
                        return

    def _note(self, camera: Camera, error: Exception) -> None:
        # Only our own errors are known to hold no password, and the page shows this.
        ours = isinstance(error, UserError)
        fault = str(error) if ours else f"It failed with {type(error).__name__}. See its messages."
        if fault != camera.progress.fault:
            say(
                (fault if ours else traceback.format_exc().rstrip())
                + "\nIt will be tried again." * camera.progress.retried
            )
        camera.progress.fault = fault
