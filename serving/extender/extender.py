"""Keeping a ledger in step with the cluster and the bundle, and asking it where a pod goes."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from slackwater.bundle.as_of import Bundle
from slackwater.core.settings.serve import ServeSettings
from slackwater.core.units import HOUR
from slackwater.reports.text import serving as text
from slackwater.serving.extender.knowledge import Knowledge
from slackwater.serving.extender.ledger import Choice, Ledger
from slackwater.serving.extender.objects import Json, Node, Pod
from slackwater.serving.extender.watch import ApiServer, Watch
from slackwater.serving.loaded import LoadedBundle

log = logging.getLogger("slackwater.serve")
ON_NODES = "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed"
BINDING_S = 30  # after so long with no binding of its turn or before, a pod is not coming
RENEW_S = HOUR  # sums that are added to and taken from drift
PATIENCE_S = 0.05
_WARM_UP = Pod.of({"metadata": {"name": "warm-up"}})


class _Expected(NamedTuple):
    pod: Pod
    since_s: float


class Extender:
    """The API server is the only record of what is where, so a restart loses nothing.

    The scheduler asks about the next pod before it has bound the last. A pod therefore counts
    on the chosen node at once, until the API server says where it really went.
    """

    def __init__(self, bundle: LoadedBundle, kind: type[Bundle], settings: ServeSettings) -> None:
        self._kind, self._settings = kind, settings
        self._knowledge = Knowledge(bundle, kind, settings.cluster)
        self._offered_id = bundle.id
        self._reason: str | None = text.NO_CLUSTER
        self._lock = threading.Lock()
        self._nodes: dict[str, Node] = {}
        self._bound: dict[str, Pod] = {}
        self._expected: dict[str, _Expected] = {}
        self._progress = 0.0, 0.0  # when an expected pod was last bound, and since when it was so
        self._last: tuple[str, Choice] = "", Choice()
        self.ledger = self._new_ledger({})
        self.watches: Sequence[Watch] = ()
        self.decisions: Counter[str] = Counter()
        self.bindings: Counter[str] = Counter()

    def follow(self, server: ApiServer) -> list[Callable[[threading.Event], None]]:
        """What must run, each in a thread, until the event is set."""
        self.watches = (
            Watch(server, "/api/v1/nodes", "", self.replace_nodes, self.change_node),
            Watch(server, "/api/v1/pods", ON_NODES, self.replace_pods, self.change_pod),
        )
        return [watch.run for watch in self.watches]

    def standing_aside(self) -> str | None:
        """Why it leaves all decisions to the scheduler, if it does."""
        if not all(watch.is_current for watch in self.watches):
            return text.NO_CLUSTER
        end_s = self.ledger.knowledge.end_s
        if end_s is not None and time.time() - end_s > self._settings.max_age:
            return text.stale_readings(time.time() - end_s)
        return None if self.ledger.nodes else text.NO_NODES

    def choose(self, pod: Pod, offered: Sequence[str], *, again: bool = False) -> Choice:
        """With `again`, the choice that was just made for this pod stands if it is on offer."""
        uid, last = self._last
        if again and uid == pod.uid and (last.node is None or last.node in offered):
            return last
        choice = Choice()
        if not self.standing_aside() and self._lock.acquire(timeout=PATIENCE_S):
            try:
                choice = self._choose(pod, offered)
            finally:
                self._lock.release()
        self.decisions["chose" if choice.node else "stood_aside"] += 1
        self._last = pod.uid, choice
        return choice

    def _choose(self, pod: Pod, offered: Sequence[str]) -> Choice:
        if pod.uid in self._bound:
            return Choice()
        self._expected.pop(pod.uid, None)
        self.ledger.remove(pod.uid)
        choice = self.ledger.choose(pod, offered)
        if choice.node:
            pod = pod._replace(node=choice.node)
            self._expected[pod.uid] = _Expected(pod, time.monotonic())
            self.ledger.put(pod)
        return choice

    def replace_nodes(self, nodes: Iterator[Json]) -> None:
        self._nodes = {node["metadata"]["name"]: Node.of(node) for node in nodes}

    def change_node(self, node: Json, is_there: bool) -> None:
        with self._lock:
            if is_there:
                self._nodes[node["metadata"]["name"]] = Node.of(node)
            else:
                self._nodes.pop(node["metadata"]["name"], None)

    def replace_pods(self, pods: Iterator[Json]) -> None:
        bound = {pod.uid: pod for pod in map(Pod.of, pods)}
        with self._lock:
            self._bound, self._expected = bound, {}
            self.ledger.sync(bound)

    def change_pod(self, sent: Json, is_there: bool) -> None:
        pod = Pod.of(sent)
        with self._lock:
            if expected := self._expected.pop(pod.uid, None):
                self._progress = time.monotonic(), expected.since_s
                self.bindings["as_chosen" if expected.pod.node == pod.node else "elsewhere"] += 1
            if is_there:
                self._bound[pod.uid] = pod
                self.ledger.put(pod)
            else:
                self._bound.pop(pod.uid, None)
                self.ledger.remove(pod.uid)

    def refresh(self, bundle: LoadedBundle) -> None:
        """Follow a change of bundle or of nodes. The old ledger answers until the new is ready."""
        self._give_up_waiting()
        if (reason := self.standing_aside()) != self._reason and self.ledger.nodes:
            self._reason = reason
            log.info("The extender %s.", f"stands aside: {reason}" if reason else "is placing pods")
        if bundle.id != self._offered_id:
            self._offered_id = bundle.id  # one that fails is not tried again
            self._knowledge = Knowledge(bundle, self._kind, self._settings.cluster)
        with self._lock:
            nodes, old = dict(self._nodes), self.ledger
        is_fresh = time.monotonic() < old.made_s + RENEW_S
        if is_fresh and old.nodes == nodes and old.knowledge is self._knowledge:
            return
        new = self._new_ledger(nodes)
        with self._lock:
            pods = self._pods()
        new.sync(pods)
        with self._lock:
            new.sync(self._pods())
            self.ledger = new

    def _new_ledger(self, nodes: dict[str, Node]) -> Ledger:
        ledger = Ledger(self._knowledge, nodes, self._settings)
        for name in (*[*self._knowledge.replicas][:1], ""):  # so that no pod waits for a compiler
            pod = _WARM_UP._replace(names=(name,))
            ledger.put(pod._replace(node=ledger.choose(pod, [*nodes][:2]).node))
            ledger.remove(pod.uid)
        return ledger

    def _pods(self) -> dict[str, Pod]:
        return {uid: each.pod for uid, each in self._expected.items()} | self._bound

    def _give_up_waiting(self) -> None:
        """Bindings are made in turn, and a burst of them may be queued for minutes."""
        with self._lock:
            bound_s, turn_s = self._progress
            oldest_s = time.monotonic() - BINDING_S
            for uid, (_, since_s) in list(self._expected.items()):
                if since_s < oldest_s and (since_s < turn_s or bound_s < oldest_s):
                    del self._expected[uid]
                    self.ledger.remove(uid)
