"""Simulated time. Each actor has a thread, but only one runs, so a seed replays exactly."""

import threading
from collections.abc import Callable

from brake.base.clock import Clock

_SHORT_POLL_MS = 100


class Ended(BaseException):
    """Raised in an actor when its process is killed, or the simulation is over."""


class Actor:
    def __init__(self, wake_ms: int, order: int) -> None:
        self.wake_ms, self.order = wake_ms, order
        self.on_change_ms: int | None = None
        """While it polls: how soon it notices a change."""
        self.patience_ms = 1000
        """How long it may skip polls while nothing changes."""
        self.is_ended = self.is_done = False
        self.baton = threading.Lock()
        self.baton.acquire()


class Scheduler(Clock):
    def __init__(self, now_ms: int, until_ms: int) -> None:
        self._now_ms, self._until_ms = now_ms, until_ms
        self._actors: list[Actor] = []
        self._threads: list[threading.Thread] = []
        self._order = 0
        self._errors: list[BaseException] = []
        self.current = self._runner = Actor(0, 0)

    def now_ms(self) -> int:
        return self._now_ms

    def sleep(self, ms: int) -> None:
        """One of brake's polls. Time jumps over those that could find nothing new."""
        self.current.on_change_ms = ms
        self.pause(10 * ms if ms < _SHORT_POLL_MS else self.current.patience_ms)

    def wake(self) -> None:
        """Something has changed that an actor may be waiting for."""
        for actor in self._actors:
            if actor.on_change_ms is not None:
                actor.wake_ms = min(actor.wake_ms, self._now_ms + actor.on_change_ms)

    def start(self, work: Callable[[], None], after_ms: int = 0) -> Actor:
        self._order += 1
        self._actors.append(actor := Actor(self._now_ms + after_ms, self._order))
        self._threads.append(threading.Thread(target=self._play, args=(actor, work), daemon=True))
        self._threads[-1].start()
        return actor

    def pause(self, ms: int) -> None:
        """For this long at most: `rouse` ends it early."""
        actor = self.current
        if not actor.is_ended:
            self._order += 1
            actor.wake_ms, actor.order = self._now_ms + ms, self._order
            if self._pass_on() is not actor:
                actor.baton.acquire()
        actor.on_change_ms = None
        if actor.is_ended:
            raise Ended

    def wait_until(self, condition: Callable[[], object]) -> None:
        while not condition():
            self.current.on_change_ms = 0
            self.pause(self._until_ms - self._now_ms + 1)

    def rouse(self, actor: Actor) -> None:
        actor.wake_ms = self._now_ms

    def end(self, actor: Actor) -> None:
        actor.is_ended = True
        self.rouse(actor)

    def run(self) -> None:
        """Until every actor is done or the time is up. Raises the first error of any."""
        if self._pass_on() is not self._runner:
            self._runner.baton.acquire()
        for thread in self._threads:
            thread.join()
        if self._errors:
            raise self._errors[0]

    def _play(self, actor: Actor, work: Callable[[], None]) -> None:
        actor.baton.acquire()
        try:
            if not actor.is_ended:
                work()
        except Ended:
            pass
        except BaseException as error:
            self._errors.append(error)
        actor.is_done = True
        self._actors.remove(actor)
        self.wake()
        self._pass_on()

    def _pass_on(self) -> Actor:
        following = min(self._actors, key=lambda a: (a.wake_ms, a.order), default=self._runner)
        if self._errors or following.wake_ms > self._until_ms:
            following.is_ended = following is not self._runner
        else:
            self._now_ms = max(self._now_ms, following.wake_ms)
        before, self.current = self.current, following
        if following is not before:
            following.baton.release()
        return following
