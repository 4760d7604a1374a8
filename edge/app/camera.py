"""One camera: its models, its source, its loop and its sinks."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from edge.app.board import Board
from edge.app.camera_id import with_earlier_id
from edge.app.camera_settings import CameraSettings
from edge.app.camera_sinks import (
    check_actions,
    history_context,
    open_actions,
    open_displays,
    open_history,
    open_log,
    open_recorder,
    open_review,
    open_totals,
)
from edge.app.forgetting import forget
from edge.app.kept_edits import KeptEdits
from edge.app.live_setup import LiveSetup
from edge.app.shared_models import SharedModels
from edge.core.errors import UserError, say
from edge.core.protocols import Source
from edge.core.renamed import renamed_in
from edge.live.announcer import Announcer
from edge.live.feed import feed_for
from edge.live.figures import Period
from edge.live.loop import Limits, LiveLoop
from edge.live.progress import Progress
from edge.live.summary import summarise
from edge.pipeline.build import Pipeline, Plan
from edge.pipeline.events import Settler
from edge.pipeline.naming import Then
from edge.pipeline.result import Listener
from edge.runtime.backends.imx500 import Imx500Backend
from edge.sinks.collect.places import Places
from edge.sinks.history.store import Store
from edge.sinks.log import places_of
from edge.sinks.triggers.sink import Triggers
from edge.sinks.triggers.snapshot import Snapshots
from edge.sinks.web.page import Page
from edge.sinks.web.saved import Saved
from edge.sinks.web.view import View
from edge.sources import DEFAULT_FPS
from edge.sources.choose import SourceSettings, ai_camera, open_source
from edge.sources.imx500 import SensorNetwork
from edge.sources.tape import Tape

# The shorter side of a frame that is looked at.
SHOWN_PX = 480
# Of a model's metadata.
LOGGED = ("arch", "pruned", "size_px", "precision", "checkpoint_hash", "trained_on", "synthetic", "labels")


class Camera:
    """Making one only checks its settings. After `open`, it may `connect` and `run` repeatedly."""

    def __init__(self, given: CameraSettings, models: SharedModels) -> None:
        self._models, self.first = models, models.first(given)
        self._manager = manager = self.first.manager
        kept = KeptEdits(with_earlier_id(given), manager.base)
        self.settings = settings = kept.applied()
        self.first.introduce()
        seconds = models.seconds(settings, manager.base)
        for option, each in zip(settings.then, seconds):
            say(f"On each {' and '.join(option.classes)}:")
            each.introduce()
        for each in (self.first, *seconds):
            each.manager.wired[settings.camera_id] = settings.needed_values
        self._then = [Then(each.classes, its.manager.current) for each, its in zip(settings.then, seconds)]
        # The page teaches, and --collect collects for, the first second model if there is one.
        self._taught = seconds[0].manager if seconds else manager
        if settings.collect and self._taught.base.finder:
            raise UserError(
                "--collect would keep strangers' faces. Leave it out, and enrol people on the page."
            )
        self._setup = LiveSetup(settings, kept, manager, [each.manager for each in seconds])
        (plan := self._plan()).require_fit(settings.totals)
        check_actions(settings, plan)
        self._renamed = renamed_in(manager.base.metadata.labels) if plan.counts else {}
        # A guess, for a model that must start before each of its cameras has told its rate.
        self._need(math.inf if settings.recorded and not (settings.realtime or settings.web) else DEFAULT_FPS)
        self.progress, self.stopping = Progress(retried=not settings.recorded), threading.Event()
        self._loop: LiveLoop | None = None
        self._release: Callable[[], None] = lambda: None
        self._earlier = Period()
        self._facts: Callable[[], dict[str, Any]] = dict
        self._log: Path | None = None

    def _plan(self) -> Plan:
        return self._setup.settings.plan(self._manager.model, self._then)

    def _need(self, fps: float) -> None:
        if self.settings.threads is None:
            need = min(self.settings.max_fps, fps), len(self._plan().cut_out) or 1
            self.first.needs[self.settings.camera_id] = need

    def open(self, places: Places, stack: ExitStack) -> None:
        """What it keeps, which its page shows even while there is no picture."""
        settings, store = self.settings, self._models.store
        self._review = open_review(settings, self._taught, {} if self._then else self._renamed, stack)
        self._places, folder = places, settings.snapshots
        self._snapshots = Snapshots(folder, settings.only, store, settings.camera_id) if folder else None
        self._for_one_run = stack.enter_context(ExitStack())
        self.renew()

    def renew(self) -> None:
        """A history and a page serve one run."""
        settings, stack = self.settings, self._for_one_run
        stack.close()
        self._history = open_history(settings, stack)
        self._tape = Tape(settings.clips) if settings.clips else None
        mounts = [partial(self._mount, self._history)]
        view, saved = stack.enter_context(closing(View())), Saved(settings.saved, self._models.store)
        progress = self.progress if settings.speaker else None
        self.page = Page(view, self._review or self._taught, saved, mounts, settings.name, progress)

    def _mount(self, history: Store | None, app: Any) -> None:
        # These import bottle, which only a camera with a page needs.
        from edge.sinks.web.exchange import body
        from edge.sinks.web.history import HistoryRoutes
        from edge.sinks.web.review import ReviewRoutes

        ReviewRoutes(self._review, self._places, lambda: self._taught.base.metadata).mount(app)
        HistoryRoutes(history, self._renamed).mount(app)
        app.get("/setup")(self._setup.state)
        app.post("/setup")(lambda: self._setup.edit(body()))
        if self._taught.base.finder:
            from edge.sinks.web.faces import mount_faces

            mount_faces(self._taught, history, partial(forget, cameras=self._models.cameras), app)

    def connect(self) -> Source:
        settings, plan = self.settings, self._plan()
        kept = settings.snapshots or settings.collect or settings.pictures or self._tape
        least_px = max(plan.least_px, SHOWN_PX * bool(settings.show or settings.web or kept))
        wanted = SourceSettings(
            settings.realtime, least_px, settings.framing, settings.root, settings.web,
            plan.model.metadata.grey_bits, settings.max_fps, not settings.software_decoder, self._tape,
            full_size=bool(plan.then or plan.model.finder),
        )  # fmt: skip
        if isinstance(backend := plan.model.backend, Imx500Backend):
            return ai_camera(
                settings.source, wanted, SensorNetwork(backend.packed, plan.model.metadata.outputs)
            )
        return open_source(settings.source, wanted)

    def run(
        self,
        source: Source,
        board: Board,
        guard: Callable[..., AbstractContextManager[None]] = lambda *_: nullcontext(),
    ) -> None:
        """`guard` is `on_stop`, on the main thread."""
        settings, history, view = self._setup.settings, self._history, self.page.view
        with ExitStack() as stack:
            feed = stack.enter_context(closing(feed_for(source, settings.max_fps)))
            say(f"Reading {source.name}")
            self._need(source.fps if source.live else math.inf)
            self._models.start()
            plan = self._plan()
            if totals := open_totals(settings, history, self._renamed) if plan.counts else None:
                stack.callback(totals.close)
                earlier = replace(
                    plan.counting, totals=totals.totals, parked=totals.parked, retired=totals.retired
                )
                plan = replace(plan, counting=earlier)
            pipeline = Pipeline(plan, source, paced=True)
            loop = LiveLoop(pipeline, self._manager.current, feed, board.monitor, not settings.speaker)
            self._earlier, self._loop, self._facts = self._whole(), loop, lambda: pipeline.summary(loop.last)
            self._setup.start(loop, source)
            sinks = open_displays(settings, plan.model.runtime, loop.stop, stack)
            recorder = open_recorder(history, source, self._tape, totals, stack) if history else None
            listeners: list[Listener] = [recorder] if recorder else []
            if actions := open_actions(settings, plan, self._snapshots, loop.stop):
                hurry = recorder.hurry if recorder else bool
                listeners.append(Triggers(actions, source.live, settings.rearm, hurry))
            settler = Settler(settings.settle, source.continuous, settings.camera_id)
            announcer = stack.enter_context(closing(Announcer(listeners, settler, source.live)))
            self._release = announcer.release
            context = {**board.context(not settings.speaker), **self._context(source)}
            context.update(history_context(settings, history), earlier_totals=bool(plan.counting.totals))
            if log := open_log(settings, context, stack):
                self._log = log.path
            sinks += filter(None, [view if settings.web else None, log, board.watchdog, self.page.progress])
            sinks += [totals] if totals and not recorder else []
            sinks += [announcer] if listeners else []
            if self._review:
                from edge.sinks.collect.collector import Collector

                frames, taught = self._review.frames, self._taught
                collector = Collector(frames, source, lambda: taught.model.metadata, bool(self._then))
                sinks.append(stack.enter_context(closing(collector)))
            limits = Limits(
                settings.limits.frames - self._earlier.frames, settings.limits.seconds - self._earlier.seconds
            )
            # Its model could else never close, when a new file takes its place.
            del plan
            self.progress.start()
            if not self.stopping.is_set():
                with guard(self.stop):
                    loop.run(sinks, limits, view.wants_heat if settings.web else bool, announcer.ran)

    def stop(self) -> None:
        """From any thread. It releases the triggers even if the loop hangs."""
        self.stopping.set()
        if self._loop:
            self._loop.stop()
        self._release()

    def _whole(self) -> Period:
        (whole := Period()).absorb(self._earlier)
        whole.absorb(self._loop.tally.whole if self._loop else Period())
        return whole

    def summary(self, idle_w: float | None = None) -> dict[str, Any]:
        return {**summarise(self._manager.model, self._whole(), idle_w, self._log), **self._facts()}

    def _context(self, source: Source) -> dict[str, Any]:
        settings, model = self._setup.settings, self._manager.model
        stored = model.metadata.to_stored()
        return {
            "model": {"file": model.path.name, **{key: stored[key] for key in LOGGED}},
            "runtime": model.runtime,
            "threads": self.first.runtime.threads,
            "max_fps": settings.max_fps if settings.max_fps < math.inf else None,
            "on_motion": settings.on_motion,
            "source": source.name,
            "camera": settings.camera_id,
            **({"name": settings.speaker} if settings.speaker else {}),
            "framing": asdict(settings.framing),
            **places_of(settings.zones),
        }
