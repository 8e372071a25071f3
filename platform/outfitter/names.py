"""The names and limits that users see. Nothing heavy is imported here, because `--help` reads it."""

from typing import TYPE_CHECKING, Literal, get_args

from outfitter_models.data import slots

if TYPE_CHECKING:
    Slot = str
else:
    Slot = Literal[slots.SLOTS]
Audience = Literal["women", "men", "children", "unisex"]
SLOTS: tuple[Slot, ...] = get_args(Slot)
AUDIENCES: tuple[Audience, ...] = get_args(Audience)
# Said in place of a slot, of what is not worn. A build leaves such an article without one.
NONE = "none"

PersonalMethod = Literal[
    "outfitter", "best-sellers", "repurchase", "most-bought", "als", "svd", "tfidf",
    "picture", "picture-text", "clusters",
]  # fmt: skip
ComplementMethod = Literal[
    "outfitter", "craft", "nn-source", "bought-together", "best-sellers", "incompatible", "random"
]
Distance = Literal["cosine", "euclidean"]
Split = Literal["kaggle", "rel-hm", "report"]

DEFAULT_K = 12
MAX_K = 500
DEFAULT_COMPLEMENT_DIVERSITY = 0.3
