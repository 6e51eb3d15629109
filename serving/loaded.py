"""One bundle in memory, and the answers that it gives."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from slackwater.bundle.format import read_bundle
from slackwater.bundle.predictor import Predictor
from slackwater.core.errors import InputError, NotApplicable, SlackwaterError
from slackwater.features.arrivals.jobs import seconds
from slackwater.features.arrivals.targets import LIFETIME
from slackwater.predictors.arrivals.answer import Answer
from slackwater.predictors.completion.matrix import INTERFERENCE, Matrix
from slackwater.serving.bodies import Refusal

if TYPE_CHECKING:
    from slackwater.predictors.completion.interference import Interference
    from slackwater.predictors.completion.performance import PerformanceModel

CONFIDENCE = 0.9  # of the bound on a slowdown, as in a plan


@dataclass(frozen=True, eq=False)
class LoadedBundle:
    """`id` follows from its content, and `end_s` is the last moment that it knows of."""

    folder: Path
    id: str
    files: Mapping[str, bytes]
    predictor: Predictor
    tables: Mapping[str, pl.DataFrame]
    end_s: float

    @classmethod
    def load(cls, folder: Path) -> "LoadedBundle":
        files, about = read_bundle(folder)
        digest = hashlib.sha256(repr(about).encode())
        for content in files.values():
            digest.update(content)
        try:
            predictor = Predictor.from_parts(files, about, folder)
            names = (Path(name).stem for name in files if name.endswith(".parquet"))
            tables = {name: predictor.part(name) for name in names}
            end = about.get("end_time")
            end_s = seconds(datetime.fromisoformat(end)) if end else 0.0
        except SlackwaterError:
            raise
        except Exception as error:  # the checksums agree, so it was written wrongly
            raise InputError.at(folder, f"is damaged ({error!r}); export it again") from None
        return cls(folder, digest.hexdigest()[:16], files, predictor, tables, end_s)

    @property
    def trace(self) -> str:
        return str(self.predictor.about.get("trace", ""))

    def predict(self, jobs: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
        if not (targets := self.predictor.targets):
            raise NotApplicable("the bundle has no arrival models; export one from a log of jobs")
        return [_estimates(answer, targets) for answer in self.predictor.predict_batch(jobs)]

    def rows_of(self, table: str, workload: str) -> list[dict[str, Any]]:
        """A table's rows for a workload, or for each replica of an owner."""
        if (frame := self.tables.get(table)) is None:
            raise NotApplicable(f"the bundle has no {table}; export one from readings")
        chosen = pl.col("workload").str.starts_with(f"{workload}#")
        if "owner" in frame:
            chosen |= pl.col("owner") == workload
        rows = frame.filter(workload=workload)
        if not len(rows) and not len(rows := frame.filter(chosen)):
            raise Refusal("workload", f"the bundle has no {table} for {workload[:200]!r}", 404)
        return rows.to_dicts()

    @cached_property
    def _performance(self) -> "PerformanceModel | None":
        if "matrices" not in self.predictor.parts:
            return None
        from slackwater.predictors.completion.performance import PerformanceModel  # slow to load

        return PerformanceModel.from_arrays(self.predictor.part("matrices"))

    @property
    def matrices(self) -> Mapping[str, Matrix]:
        return self._performance.matrices if self._performance else {}

    @property
    def interference(self) -> "Interference | None":
        model = self._performance
        return model.interference if model and INTERFERENCE in model.matrices else None

    def pair(self, workload: str, beside: str) -> dict[str, Any]:
        """How much each of two measured programs is slowed by the other."""
        if (model := self.interference) is None:
            raise NotApplicable("the bundle has no interference; `slackwater measure` measures it")
        for field, name in (("workload", workload), ("beside", beside)):
            if name not in model.matrix.row_of:
                raise Refusal(field, f"{name[:200]!r} has no measurement of interference", 404)
        one, other = model.profile(workload), model.profile(beside)
        rows = {"suffers": model.pairs([one], [other]), "causes": model.pairs([other], [one])}
        return {
            side: {
                "slowdown": row.value.item(),
                "q90": row.bound(CONFIDENCE).item(),
                "can_run": bool(row.value.item() < float("inf")),
                "measured": bool(row.measured.item()),
            }
            for side, [row] in rows.items()
        }


def _estimates(answer: Answer, targets: Sequence[str]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for target in targets:
        if (estimate := answer.get(target)) is None:
            continue
        is_amount = estimate.target.kind != "class"
        found[target] = {
            "bucket": estimate.bucket,
            "label": estimate.label,
            "confidence": estimate.confidence,
            "reliable": bool(estimate.reliable),
            "q50": estimate.q50 if is_amount else None,
            "q90": estimate.q90 if is_amount else None,
        }
    if lifetime := answer.lifetime:
        found[LIFETIME.name]["safe_limit_s"] = lifetime.time_limit()
    return found
