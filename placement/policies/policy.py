"""A policy from its name: `easy+flexible+requests:fit=best@perfect`.

Parts are joined by `+`, in any order. Each is a built-in name, an entry point of the group
`slackwater.policies`, or the import path of a class; options follow a colon. What follows `@`
says which predictions it gets.
"""

import inspect
from dataclasses import dataclass
from typing import Any, Literal, get_args

from pydantic import TypeAdapter, ValidationError

from slackwater.core.errors import InputError
from slackwater.core.plugins import installed_policies, own_policy
from slackwater.core.registry import Registry
from slackwater.placement.policies.base import Order, Placement, Plugin, Sizing, Subject

ORDERS: Registry[type[Order]] = Registry("order", f"{__package__}.orders", "POLICY")
SIZINGS: Registry[type[Sizing]] = Registry("sizing", f"{__package__}.sizings", "POLICY")
PLACEMENTS: Registry[type[Placement]] = Registry("placement", f"{__package__}.placements", "POLICY")
_REGISTRIES: tuple[Registry[Any], ...] = (ORDERS, SIZINGS, PLACEMENTS)

PredictionSource = Literal["none", "ours", "perfect"]


@dataclass(frozen=True)
class Policy:
    """The three choices. They keep state, so one object serves one replay."""

    order: Order
    sizing: Sizing
    placement: Placement
    prediction_source: PredictionSource = "ours"

    @classmethod
    def parse(cls, text: str) -> "Policy":
        names, _, prediction_source = (part.strip() for part in text.partition("@"))
        if prediction_source not in ("", *get_args(PredictionSource)):
            raise InputError(f"policy {text!r}: write none, ours or perfect after @")
        given = [_build(part.strip()) for part in names.split("+")]

        def the(kind: type, default: str) -> Any:
            of_kind = [choice for choice in given if isinstance(choice, kind)]
            if len(of_kind) > 1:
                raise InputError(f"policy {text!r} names more than one {kind.__name__.lower()}")
            return of_kind[0] if of_kind else _build(default)

        sizing = the(Sizing, "rigid")
        sight: Any = "perfect" if any(c.sees_future for c in given) else prediction_source or "ours"
        return cls(the(Order, "fifo"), sizing, the(Placement, sizing.usual_placement), sight)

    @classmethod
    def parse_placement(cls, text: str) -> Placement:
        """The same for a plan, which has no queue and does not know the future."""
        found = _build(text.strip())
        if not isinstance(found, Placement) or found.sees_future:
            raise InputError(f"a plan takes one placement that knows only the past, not {text!r}")
        return found

    @property
    def plugins(self) -> tuple[Plugin, ...]:
        return self.order, self.sizing, self.placement

    @property
    def uses(self) -> frozenset[Subject]:
        return frozenset(subject for choice in self.plugins for subject in choice.uses)


def _find(name: str) -> object:
    for registry in _REGISTRIES:
        if name.replace("_", "-") in registry.names():
            return registry.get(name)
    if found := own_policy(name):
        return found
    installed = installed_policies()
    known = [f"{registry.kind}s: {', '.join(registry.names())}" for registry in _REGISTRIES]
    known += [f"installed: {', '.join(installed)}"] if installed else []
    raise InputError(f"unknown policy {name!r}; choose from {'; '.join(known)}")


def _build(part: str) -> Plugin:
    name, _, options = part.partition(":")
    found = _find(name)
    if not (isinstance(found, type) and issubclass(found, Order | Sizing | Placement)):
        raise InputError(f"policy {name!r} is not a subclass of Order, Sizing or Placement")
    if inspect.isabstract(found):
        missing = sorted(vars(found)["__abstractmethods__"])
        raise InputError(f"policy {name!r} lacks {', '.join(missing)}")
    parameters = inspect.signature(found, eval_str=True).parameters
    values = {}
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    for option in filter(None, options.split(",")):
        key, _, value = (piece.strip() for piece in option.partition("="))
        if takes_any and key != "self" and (key not in parameters or key == [*parameters][-1]):
            values[key] = value
            continue
        if key not in parameters:
            known = ", ".join(parameters) or "none"
            raise InputError(f"policy {name!r} has no option {key!r}; it has {known}")
        kind = parameters[key].annotation
        try:
            adapter = TypeAdapter(str if kind is inspect.Parameter.empty else kind)
            values[key] = adapter.validate_python(value)
        except ValidationError as error:
            raise InputError(f"policy {name!r}: {key}: {error.errors()[0]['msg']}") from None
    return found(**values)
