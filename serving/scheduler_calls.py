"""kube-scheduler's two calls to an extender, as JSON."""

from typing import TYPE_CHECKING, Any

from slackwater.reports.text import serving as text
from slackwater.serving.bodies import Refusal

if TYPE_CHECKING:
    from slackwater.serving.extender.extender import Extender

# With the shipped weight, the first outweighs the scheduler's own scores for resources, and the
# second yields to a preferred affinity or spread that the pod states.
TOP_SCORE, MODEST_SCORE = 10, 2
_MALFORMED = (LookupError, TypeError, AttributeError, ValueError, ArithmeticError)


class SchedulerCall:
    """Nodes come as names or, without `nodeCacheCapable`, whole. Go reads keys in any case."""

    def __init__(self, sent: Any, extender: "Extender | None") -> None:
        if not isinstance(sent, dict):
            raise Refusal("body", "it must be kube-scheduler's ExtenderArgs")
        sent = {key.lower(): value for key, value in sent.items()}
        self._extender, self._nodes = extender, None
        try:
            if (names := sent.get("nodenames")) is None:
                self._nodes = sent["nodes"]["items"] or []
                names = [node["metadata"]["name"] for node in self._nodes]
        except _MALFORMED:
            raise Refusal("NodeNames", "give it, or else Nodes") from None
        if not isinstance(names, list) or not {str}.issuperset(map(type, names)):
            raise Refusal("NodeNames", "it must be a list of names")
        self._names: list[str] = names
        if extender:
            from slackwater.serving.extender.objects import Pod  # the client library loads slowly

            try:
                self._pod = Pod.of(sent["pod"])
                hash(self._pod)
            except _MALFORMED:
                raise Refusal("Pod", "it must be a pod, with a name and valid requests") from None

    def filter(self) -> dict[str, Any]:
        failed = {}
        if self._extender:
            choice = self._extender.choose(self._pod, self._names)
            failed = dict.fromkeys(choice.too_full, text.TOO_FULL)
            failed |= dict.fromkeys(choice.too_slow, text.TOO_SLOW)
        if self._nodes is None:
            return {"NodeNames": [n for n in self._names if n not in failed], "FailedNodes": failed}
        kept = [node for node in self._nodes if node["metadata"]["name"] not in failed]
        return {"Nodes": {"items": kept}, "FailedNodes": failed}

    def prioritize(self) -> list[dict[str, Any]]:
        best, score = None, 0
        if self._extender:
            best = self._extender.choose(self._pod, self._names, again=True).node
            score = MODEST_SCORE if self._pod.has_preferences else TOP_SCORE
        return [{"Host": name, "Score": score * (name == best)} for name in self._names]
