"""The part of a bundle from which plans are made: recent demand, and what limits its placement."""

import io
from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any

import numpy as np
import polars as pl

from slackwater.bundle.as_of import TraceInputs
from slackwater.bundle.format import pack_arrays, unpack
from slackwater.core.fleet import CHANGES_SCHEMA, Fleet
from slackwater.core.named_arrays import add_prefix, strip_prefix
from slackwater.core.segments import Segments
from slackwater.core.tables.inputs import HOSTS, MEASUREMENTS, WORKLOADS
from slackwater.core.trace import TraceInfo

FILE = "history.npz"
_TABLES = (WORKLOADS, HOSTS, MEASUREMENTS)


def pack_history(inputs: TraceInputs) -> bytes:
    """Tables are kept as the bytes of Parquet files, which hold text and empty cells."""
    fleet = inputs.fleet
    assert fleet is not None
    names = pl.DataFrame({"workload": fleet.names.tolist(), "stated": fleet.stated})
    frames = {"names": names, "changes": fleet.changes}
    frames |= {table.name: getattr(inputs, table.name) for table in _TABLES}
    arrays = {
        "grid": np.array([fleet.start_s, fleet.step_s, fleet.steps]),
        **add_prefix("segments", asdict(fleet.segments)),
        **add_prefix("values", fleet.values),
        **add_prefix("tables", {name: _as_bytes(frame) for name, frame in frames.items()}),
    }
    return pack_arrays(arrays | ({} if fleet.cover is None else {"cover": fleet.cover}))


def unpack_history(content: bytes, about: Mapping[str, Any]) -> TraceInputs:
    """`about` is what the manifest says of the trace."""
    arrays = unpack(FILE, content)
    frames = {
        name: pl.read_parquet(raw.tobytes()) for name, raw in strip_prefix(arrays, "tables").items()
    }
    start_s, step_s, steps = arrays["grid"].tolist()
    fleet = Fleet(
        np.array(frames["names"]["workload"].to_list(), object),
        start_s,
        step_s,
        steps,
        segments=Segments(**strip_prefix(arrays, "segments")),
        values=strip_prefix(arrays, "values"),
        changes=pl.concat([CHANGES_SCHEMA.to_frame(), frames["changes"]], how="diagonal_relaxed"),
        stated=frames["names"]["stated"].to_numpy(),
        cover=arrays.get("cover"),
    )
    facts = {field.name for field in fields(TraceInfo)} & about.keys() - {"start_time", "end_time"}
    tables: dict[str, Any] = {table.name: table.conform(frames[table.name]) for table in _TABLES}
    return TraceInputs(
        fleet=fleet, info=TraceInfo(**{name: about[name] for name in facts}), **tables
    )


def _as_bytes(frame: pl.DataFrame) -> np.ndarray:
    frame.write_parquet(packed := io.BytesIO())
    return np.frombuffer(packed.getvalue(), np.uint8)
