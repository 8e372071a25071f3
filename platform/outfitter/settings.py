"""A shop's `outfitter.toml`."""

import tomllib
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError, model_validator

from outfitter.errors import OutfitterError, explain
from outfitter.names import Audience, Slot

FILE_NAME = "outfitter.toml"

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
    picture: str = "vit_small_patch14_dinov2.lvd142m"
    picture_size: tuple[PositiveInt, PositiveInt] = (168, 126)
    text: str = "sentence-transformers/all-MiniLM-L6-v2"
    parser: str | None = None

    def fingerprint(self) -> str:
        """The same for two sets of encoders whose vectors can be compared."""
        return f"{self.picture} {self.picture_size} {self.text}"


class Craft(Section):
    published: bool = False
    steps: PositiveInt | None = None


class Settings(Section):
    preset: Literal["paper", "report"] | None = None
    seed: int = Field(0, ge=0, lt=2**31)
    synthetic: bool = False
    date_format: str | None = None
    decimal_mark: Literal[".", ","] | None = None
    encoders: Encoders = Encoders()
    craft: Craft = Craft()
    columns: dict[Literal["articles", "transactions", "customers", "outfits", "ratings"], dict[str, str]] = {}
    slots: dict[str, dict[Slot, list[str]]] = {}
    audiences: dict[str, dict[Audience, list[str]]] = {}

    @model_validator(mode="before")
    @classmethod
    def _start_from_preset(cls, given: dict[str, Any]) -> dict[str, Any]:
        preset = PRESETS.get(str(given.get("preset")), {})
        return given | {section: values | dict(given.get(section, {})) for section, values in preset.items()}

    @classmethod
    def read(cls, shop: Path) -> "Settings":
        path = shop / FILE_NAME
        try:
            return cls.model_validate(tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {})
        except ValidationError as error:
            raise OutfitterError(f"{path}: {explain(error)}") from error
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise OutfitterError(f"{path}: {error}") from error
