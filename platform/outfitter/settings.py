"""A shop's `outfitter.toml`."""

import re
import tomllib
from pathlib import Path
from typing import Any, Literal
from zoneinfo import available_timezones

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError, field_validator, model_validator

from outfitter.errors import OutfitterError, explain
from outfitter.failures import loading
from outfitter.names import Audience, Slot
from outfitter.progress import log

FILE_NAME = "outfitter.toml"
TableName = Literal["articles", "variants", "transactions", "events", "customers", "outfits", "ratings"]
# These models' cards ask for a prefix that their files do not declare.
E5 = re.compile(r"(multilingual-)?e5-(small|base|large)(-v2|-unsupervised)?")

PRESETS: dict[str, dict[str, dict[str, Any]]] = {
    "paper": {
        "encoders": {"picture": "inception_v4.tf_in1k", "picture_size": (299, 299)},
        "craft": {"published": True},
    },
    "report": {
        "encoders": {
            "picture": "vgg16.tv_in1k",
            "picture_size": (224, 224),
            "text": "distilbert/distilbert-base-uncased",
        },
    },
}


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Encoders(Section):
    """How vectors are made. A release stores these as `settled` left them, and serves by them for good."""

    picture: str = "vit_small_patch14_dinov2.lvd142m"
    picture_size: tuple[PositiveInt, PositiveInt] = (168, 126)
    text: str = "sentence-transformers/all-MiniLM-L6-v2"
    # These two defaults are what a release means when it names neither; a shop's are chosen by `settled`.
    text_pooling: Literal["own", "mean"] = Field(default="mean", exclude_if=lambda pooling: pooling == "mean")
    text_prefix: str | None = Field(default=None, exclude_if=lambda prefix: prefix is None)
    parser: str | None = None

    def text_terms(self) -> list[str]:
        """All that a text's vector depends on."""
        changed = self.model_dump(include={"text_pooling", "text_prefix"})
        return [self.text, *(f"{name}={value!r}" for name, value in changed.items())]

    def fingerprint(self) -> str:
        """The same for two sets of encoders whose vectors can be compared."""
        return " ".join([self.picture, str(self.picture_size), *self.text_terms()])

    def settled(self) -> "Encoders":
        """With what the shop left open chosen to suit the models, and a size that the picture model takes whole."""
        built_in = [Encoders(), *(Encoders(**preset["encoders"]) for preset in PRESETS.values())]
        chosen: dict[str, Any] = {}
        if all(self.text != encoders.text for encoders in built_in):
            chosen["text_pooling"] = "own"
        if self.text_pooling == "own" or "text_pooling" not in self.model_fields_set:
            chosen["text_prefix"] = "query: " if E5.fullmatch(Path(self.text).name) else None
        chosen |= {name: getattr(self, name) for name in self.model_fields_set}
        if all((self.picture, self.picture_size) != (encoders.picture, encoders.picture_size) for encoders in built_in):
            # This imports PyTorch, which takes seconds.
            from outfitter_models.vision.timm_models import fitting_size

            with loading(self.picture):
                size = chosen["picture_size"] = fitting_size(self.picture, self.picture_size)
            if size != self.picture_size:
                log.warning(
                    "%s cannot take %d × %d pictures whole. Using %d × %d.", self.picture, *self.picture_size, *size
                )
        return self.model_copy(update=chosen)


class Craft(Section):
    published: bool = False
    steps: PositiveInt | None = None


class Labels(Section):
    """Whether slots and audiences are inferred, and whether that may fetch a model to look at pictures."""

    infer: bool = True
    zero_shot: bool = True


class Settings(Section):
    preset: Literal["paper", "report"] | None = None
    seed: int = Field(0, ge=0, lt=2**31)
    synthetic: bool = False
    date_format: str | None = None
    decimal_mark: Literal[".", ","] | None = None
    time_zone: str = "UTC"
    currency: str | None = Field(None, pattern="^[A-Z]{3}$")
    encoders: Encoders = Encoders()
    craft: Craft = Craft()
    labels: Labels = Labels()
    columns: dict[TableName, dict[str, str]] = {}
    types: dict[Literal["view", "click", "add-to-cart", "purchase", "return", "ignore"], list[str]] = {}
    statuses: dict[Literal["completed", "cancelled", "returned", "ignore"], list[str]] = {}
    slots: dict[str, dict[Slot | Literal["none"], list[str]]] = {}
    audiences: dict[str, dict[Audience, list[str]]] = {}

    @field_validator("time_zone")
    @classmethod
    def _is_zone(cls, name: str) -> str:
        if name != "UTC" and name not in available_timezones():
            raise ValueError("it is not the name of a time zone, such as Europe/Stockholm")
        return name

    @model_validator(mode="before")
    @classmethod
    def _start_from_preset(cls, given: dict[str, Any]) -> dict[str, Any]:
        preset = PRESETS.get(str(given.get("preset")), {})
        return given | {section: values | dict(given.get(section, {})) for section, values in preset.items()}

    @classmethod
    def read(cls, shop: Path) -> "Settings":
        path = shop / FILE_NAME
        try:
            settings = cls.model_validate(tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {})
        except ValidationError as error:
            raise OutfitterError(f"{path}: {explain(error)}") from error
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise OutfitterError(f"{path}: {error}") from error
        return settings.model_copy(update={"encoders": settings.encoders.settled()})
