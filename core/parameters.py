"""How a model's constant says where it came from.

Each family of models has one frozen dataclass of constants. A field's type is annotated with its
source: a paper or a tool's default, the public data that it was tuned on, or a judgement.
"""

from typing import Annotated, TypeVar

T = TypeVar("T")
Judged = Annotated[T, "a judgement"]
