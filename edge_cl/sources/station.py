"""Runs the watches of a configuration, which may change: a thread for each watch, and one for each source."""

import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import SecretStr

from edge_cl.errors import InputError
from edge_cl.sources.config import Config, MqttConfig, WatchConfig
from edge_cl.sources.feed import Feed, describe
from edge_cl.sources.inbox import Inbox, Outage
from edge_cl.sources.learners import Learners
from edge_cl.sources.readers.base import INSTALLS
from edge_cl.sources.state import WatchState
from edge_cl.sources.teaching import Teacher
from edge_cl.sources.watch import Watch

if TYPE_CHECKING:
    from edge_cl.sources.mqtt.bridge import Bridge

_LIBRARIES = {"picamera": "picamera2", "usb": "av", "stream": "av", "video": "av", "microphone": "sounddevice"}
_TICK_SECONDS = 0.5
_RETRY_SECONDS = 8
_STOP_SECONDS = 2


def require_libraries(config: Config) -> None:
    """Say at once what has to be installed."""
    for watch in config.watch.values():
        if (name := _LIBRARIES.get(watch.type)) and find_spec(name) is None:
            raise InputError(INSTALLS[name])


class Post:
    """One watch at work."""

    def __init__(self, watch: Watch) -> None:
        self.watch, self.teacher = watch, Teacher(watch)
        self.stop = threading.Event()
        self.thread: threading.Thread | None = None
        self.inbox: Inbox | None = None
        self.feed: Feed | None = None
        self.bridge: Bridge | None = None
        self.is_over = False

    @property
    def state(self) -> WatchState:
        return replace(self.watch.state, mqtt=bridge.link if (bridge := self.bridge) else None)

    def retry(self) -> None:
        """Try a source that has failed now, and not when its turn comes."""
        if self.feed:
            self.feed.retry()


class Station:
    """`posts` is replaced, never changed, so any thread may read it. One thread at a time may configure the station."""

    def __init__(self, learners: Learners, folder: Path, listener: Callable[[WatchState], None]) -> None:
        self.posts: dict[str, Post] = {}
        self._learners, self._folder, self._listener = learners, folder, listener
        self._broker: MqttConfig | None = None
        self._feeds: dict[Hashable, Feed] = {}
        self._joining = threading.Lock()

    def configure(self, config: Config) -> None:
        """Stop the watches that have gone or changed, and make the new ones. The others are not disturbed."""
        wanted = {name: _with_login(watch, config.mqtt) for name, watch in config.watch.items()}
        old = {name: post for name, post in self.posts.items() if wanted.get(name) != post.watch.config}
        kept = {name: post for name, post in self.posts.items() if name not in old}
        self.posts = kept
        self._stop(old, gone=old.keys() - wanted.keys() if config.mqtt else set(old))
        self.posts = {name: kept.get(name) or self._new_post(name, watch) for name, watch in wanted.items()}
        is_moved, self._broker = config.mqtt != self._broker, config.mqtt
        for post in self.posts.values():
            if post.bridge and is_moved:
                post.bridge.stop(for_good=config.mqtt is None)
                post.bridge = None
            if config.mqtt and not post.bridge:
                post.bridge = self._new_bridge(post, config.mqtt)

    def start(self) -> None:
        """Start whatever does not run yet."""
        for name, post in self.posts.items():
            if post.bridge:
                post.bridge.start()
            if post.thread is None:
                post.thread = threading.Thread(target=self._run, args=[post], name=f"watch {name}", daemon=True)
                post.thread.start()

    def hear(self, name: str, verb: str) -> None:
        """A learner has been changed. This never waits."""
        if post := self.posts.get(name):
            post.watch.hear(verb)
            if post.inbox:
                post.inbox.wake()

    def stop(self) -> None:
        """Afterwards no learner is touched. A thread that hangs in its camera is left to end with the process."""
        self._stop(self.posts, gone=set())

    def _new_post(self, name: str, config: WatchConfig) -> Post:
        post = Post(Watch(name, config, self._learners, self._folder))
        post.watch.listeners.append(self._listener)
        return post

    def _new_bridge(self, post: Post, broker: MqttConfig) -> "Bridge":
        from edge_cl.sources.mqtt.bridge import Bridge
        from edge_cl.sources.mqtt.identity import Installation

        return Bridge(broker, Installation(self._folder), post.teacher, lambda: self._listener(post.watch.state))

    def _stop(self, posts: dict[str, Post], gone: set[str]) -> None:
        for name, post in posts.items():
            with self._joining:
                post.stop.set()
            if post.bridge:
                post.bridge.stop(for_good=name in gone)
            if post.inbox and post.feed:
                post.inbox.close()
                post.feed.leave(post.inbox)
        with self._joining:
            ended = [feed.thread for feed in self._feeds.values() if feed.stop.is_set()]
            self._feeds = {key: feed for key, feed in self._feeds.items() if not feed.stop.is_set()}
        deadline = time.monotonic() + _STOP_SECONDS
        for thread in [*ended, *(post.thread for post in posts.values() if post.thread)]:
            thread.join(max(0.0, deadline - time.monotonic()))
        for post in posts.values():
            post.watch.close()

    def _run(self, post: Post) -> None:
        watch = post.watch
        while not post.stop.is_set():
            try:
                if post.inbox is None:
                    watch.open()
                    self._join(post)
                else:
                    _step(post, post.inbox)
            except Exception as error:
                watch.lose(describe(error, log=describe(error, log=False) != watch.state.problem))
                post.stop.wait(_TICK_SECONDS if post.inbox else _RETRY_SECONDS)

    def _join(self, post: Post) -> None:
        config = post.watch.config
        with self._joining:
            if post.stop.is_set():
                return
            inbox = Inbox(config, post.watch.judge.kind, post.watch.history.recall("past picture"))
            feed = self._feeds.get(key := config.source_key)
            if feed and not feed.stop.is_set() and feed.thread.is_alive():
                feed.join(inbox)
            else:
                feed = self._feeds[key] = Feed(config, inbox)
                feed.thread.start()
            post.inbox, post.feed = inbox, feed


def _step(post: Post, inbox: Inbox) -> None:
    if status := post.watch.status:
        inbox.lengths, inbox.columns = status.lengths, status.columns
    taken, is_alive = inbox.take(_TICK_SECONDS)
    if isinstance(taken, Outage):
        post.watch.lose(taken.problem, taken.retry_at)
        post.is_over = taken.is_over
    elif taken is not None:
        post.watch.see(taken.sample, taken.kind)
        inbox.kind = post.watch.judge.kind
    elif is_alive:
        post.watch.see(None)
    post.watch.tick()


def _with_login(watch: WatchConfig, broker: MqttConfig | None) -> WatchConfig:
    """A topic on the broker of `[mqtt]` needs no second login."""
    if watch.type != "topic" or watch.login or not broker:
        return watch
    here, there = ((one.address.scheme, one.address.hostname, one.address.port) for one in (watch, broker))
    if here != there:
        return watch
    username, password = broker.login or (None, "")
    shared = {
        "username": username,
        "password": SecretStr(password),
        "certificate": watch.certificate or broker.certificate,
    }
    return watch.model_copy(update=shared)
