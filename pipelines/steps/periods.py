import io

import polars as pl

from slackwater.core.errors import NotApplicable
from slackwater.core.fleet import Fleet
from slackwater.core.resources import RESOURCE_ORDER, RESOURCES
from slackwater.core.tables.inputs import READINGS
from slackwater.core.tables.periods import PERIODS, SHAPES
from slackwater.core.tables.scores import SCORES
from slackwater.features.periods.tables import periods_and_shapes, shape_scores, summary
from slackwater.pipelines.step import Context, Output, Step


def _shard(fleet: Fleet) -> list[tuple[pl.DataFrame, pl.DataFrame]]:
    return [periods_and_shapes(fleet, name) for name in RESOURCES if name in fleet]


def compute(context: Context) -> Output:
    parts = [part for shard in context.by_shard(_shard, context.info.resources) for part in shard]
    if not any(len(rows) for _, rows in parts):
        raise NotApplicable("no reading says what a workload used")
    periods = pl.concat(rows for rows, _ in parts).sort(PERIODS.key)
    shapes = pl.concat(rows for _, rows in parts).sort(SHAPES.key)
    found = summary(shapes.filter(RESOURCE_ORDER.min() == RESOURCE_ORDER))
    figures = {
        "periodic workloads": found["periodic"],
        "their share of the load": found["load_share"],
        "their share under 30% error": found["well_fitted"],
    }
    shapes.write_parquet(exported := io.BytesIO())
    tables = {PERIODS: periods, SHAPES: shapes, SCORES: shape_scores(shapes)}
    return Output(tables, figures, {"shapes.parquet": exported.getvalue()})


STEP = Step(
    "periods",
    "Each workload's periods, and the periodic shape that does best on held-out cycles.",
    "features",
    compute,
    writes=(PERIODS, SHAPES, SCORES),
    reads=(READINGS,),
    exported=True,
)
