"""The bodies' schemas for /openapi.json, and a page of them that needs no internet."""

from collections.abc import Mapping
from typing import Any

import jinja2

from slackwater.serving.bodies import EVENT, JOB

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("slackwater.serving"),
    autoescape=jinja2.select_autoescape(["html"]),
    keep_trailing_newline=True,
    undefined=jinja2.StrictUndefined,
)


def _object(title: str, **fields: tuple[str | list[str], str]) -> dict[str, Any]:
    properties = {
        name: {"type": kind, "description": text} for name, (kind, text) in fields.items()
    }
    return {"title": title, "type": "object", "properties": properties}


def _one_or_list(*schemas: Any) -> dict[str, Any]:
    return {"anyOf": [*schemas, {"type": "array", "items": {"anyOf": schemas}}]}


def _as_json(schema: Any) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema}}}


def _operation(body: Any, answer: Any = None) -> dict[str, Any]:
    refused = {"description": "Refused; nothing has changed"} | _as_json(_ERROR)
    responses = {"4XX": refused} | ({"200": _as_json(answer)} if answer else {})
    return {"requestBody": {"required": True} | _as_json(body), "responses": responses}


_ERROR = _object(
    "Error", error=("string", "What is wrong"), field=(["string", "null"], "The field at fault")
)
_ESTIMATE = _object(
    "Estimate",
    bucket=("integer", "The likeliest bucket, from 0"),
    label=("string", "That bucket in words"),
    confidence=("number", "The chance that the bucket is right"),
    reliable=("boolean", "Whether that chance reaches the bundle's threshold"),
    q50=(["number", "null"], "The median, in seconds, a share of the request or a size"),
    q90=(["number", "null"], "The 90th percentile; a class has neither"),
    safe_limit_s=("number", "For lifetime only: the time limit that 99 in 100 stay within"),
)
_STORED = _object(
    "Stored",
    stored=("integer", "The events that are now on disk"),
    ignored=("array", "The index of each other event, and the reason"),
)
_ARGUMENTS = _object(
    "ExtenderArgs",
    Pod=("object", "The pod to place"),
    NodeNames=("array", "The nodes on which it fits"),
    Nodes=("object", "The same as a NodeList, without nodeCacheCapable"),
)
_ANSWER = {"type": "object", "additionalProperties": _ESTIMATE}
PREDICT = _operation(_one_or_list(JOB.json_schema()), _one_or_list(_ANSWER))
EVENTS = _operation(_one_or_list(*EVENT.json_schema()["$defs"].values()), _STORED)
EXTENDER = _operation(_ARGUMENTS)
SLURM = _operation(JOB.json_schema())


def _objects_in(part: Any) -> dict[str, Any]:
    if isinstance(part, Mapping) and "properties" in part:
        return {part["title"]: part}
    within = part.values() if isinstance(part, Mapping) else part
    found: dict[str, Any] = {}
    for each in within if isinstance(part, Mapping | list | tuple) else ():
        found |= _objects_in(each)
    return found


def _type_name(schema: Mapping[str, Any]) -> str:
    if choices := schema.get("enum") or ("const" in schema and [schema["const"]]):
        return " or ".join(f'"{choice}"' for choice in choices)
    kinds = [*map(_type_name, schema.get("anyOf", ()))] or schema.get("format") or schema["type"]
    return kinds if isinstance(kinds, str) else " or ".join(k for k in kinds if k != "null")


def page(specification: Mapping[str, Any]) -> str:
    template = TEMPLATES.get_template("docs.html")
    return template.render(**specification, objects_in=_objects_in, type_name=_type_name)
