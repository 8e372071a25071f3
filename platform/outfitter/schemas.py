"""What callers ask and what they get, over HTTP and from Python alike."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError, model_validator

from outfitter.errors import OutfitterError, explain
from outfitter.names import DEFAULT_K, MAX_K, Audience, Slot

M = TypeVar("M", bound=BaseModel)

MAX_BATCH = 1000
MAX_CUSTOMERS = 100
MAX_BASKET = 100
MAX_STOCK_UPDATE = 200_000
MAX_FIELDS = 50


def _listed(given: Any) -> Any:
    return [] if given is None else [given] if isinstance(given, str) else given


Id = Annotated[str, StringConstraints(min_length=1, max_length=256, pattern=r"^[^\x00]+$")]
# To look something up by. The shop's files may hold ids that are too long for a new one.
StoredId = Annotated[str, StringConstraints(min_length=1)]
Text = Annotated[str, StringConstraints(max_length=5000)]
Price = Annotated[float, Field(ge=0, le=1e12, allow_inf_nan=False)]
Seed = Annotated[int, Field(ge=0, lt=2**31, description="Another seed draws other CRAFT samples.")]
Sizes = Annotated[
    list[Annotated[str, StringConstraints(max_length=100)]],
    Field(fail_fast=True, max_length=20, description="Keep what is in stock in these sizes, or is not sized that way."),
]
Slots = Annotated[list[Slot], Field(fail_fast=True, max_length=20), BeforeValidator(_listed)]
EventType = Literal["purchase", "return", "view", "click", "add-to-cart"]


class Input(BaseModel):
    """Validation stops at a list's first fault, so that a long and wrong input is refused quickly."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _has_few_fields(cls, given: Any) -> Any:
        if isinstance(given, dict) and len(given) > MAX_FIELDS:
            raise ValueError(f"there are {len(given):,} fields, most of them unknown")
        return given


class Shaping(Input):
    """What lists and outfits both take."""

    exclude: list[Text] = Field([], fail_fast=True, max_length=MAX_BATCH, description="Article ids to leave out.")
    exclude_purchased: bool = False
    exclude_other_colours: bool = Field(False, description="Leave out other colours of what the customer has bought.")
    filter: list[Text] = Field(
        [],
        fail_fast=True,
        max_length=50,
        description="`colour:red`, `colour:red|blue`, `-colour:red` or `price:10..30`.",
    )
    size: Sizes = []
    boost: list[Text] = Field(
        [], fail_fast=True, max_length=20, description="`colour:red^3` triples the odds of red articles."
    )
    details: bool = Field(False, description="Add each item's attributes and picture URL.")
    release: Id | None = Field(None, description="A servable release to use instead of the live one.")


class Options(Shaping):
    """What every list takes."""

    k: int = Field(DEFAULT_K, ge=1, le=MAX_K)
    diversity: float | None = Field(
        None, ge=0, le=1, description="0 is the ranker's own order. By default, articles' lists have 0.3."
    )


class PersonalOptions(Options):
    visitor_id: Id | None = Field(None, description="Also follow what this visitor has done.")


class ArticleOptions(PersonalOptions):
    customer_id: StoredId | None = Field(None, description="Rank for this customer.")


class ComplementOptions(ArticleOptions):
    slot: Slots = Field([], description="Several take turns. By default a top for a bottom, and so on.")
    seed: Seed = 0


class BasketOptions(ArticleOptions):
    slot: Slots = Field([], description="Several take turns. By default, those that the basket lacks.")


class PhotoOptions(ComplementOptions):
    of: Slot | None = Field(None, description="Which garment in the photo is meant.")
    audience: Audience | None = Field(None, description="By default, that of the most similar articles.")


class OutfitOptions(Shaping):
    k: int = Field(3, ge=1, le=10, description="How many looks.")
    customer_id: StoredId | None = Field(None, description="Follow their taste and sizes, and use what they own.")
    visitor_id: Id | None = Field(None, description="Also follow what this visitor has done.")
    slot: Slots = Field([], description="The slots to fill. By default, all that suit the look.")
    budget: Price | None = Field(None, description="The most that a look may cost, the article included.")


class Basket(BasketOptions):
    article_ids: list[StoredId] = Field(fail_fast=True, min_length=1, max_length=MAX_BASKET)


class Page(Input):
    """Who is looking at what. The rest is the placement's to say."""

    article_id: Annotated[list[StoredId], BeforeValidator(_listed)] = Field(
        [], fail_fast=True, max_length=MAX_BASKET, description="The page's article, or each of a basket's."
    )
    customer_id: StoredId | None = None
    visitor_id: Id | None = None
    size: Sizes = []
    exclude: list[Text] = Field([], fail_fast=True, max_length=MAX_BATCH, description="Article ids to leave out.")


class AudienceOptions(Input):
    k: int = Field(DEFAULT_K, ge=1, le=MAX_K)
    exclude_purchased: bool = Field(False, description="Leave out those who have bought the article.")
    release: Id | None = None


class Interaction(Input):
    article_id: StoredId
    type: EventType = "purchase"
    timestamp: datetime | date | None = Field(None, description="By default, just now.")
    quantity: int = Field(1, ge=1, le=1_000_000)
    price: Price | None = None


class Event(Interaction):
    event_id: Id = Field(description="An event that is sent again with the same id counts once.")
    customer_id: Id | None = None
    visitor_id: Id | None = Field(None, description="With `customer_id`, gives the customer the visit so far.")
    article_id: Id
    order_id: Id | None = None
    request_id: Id | None = Field(None, description="That of the placement's list which led to this.")

    @model_validator(mode="after")
    def _is_someones(self) -> Self:
        if not (self.customer_id or self.visitor_id):
            raise ValueError("it needs a customer_id, a visitor_id or both")
        return self


class Shopper(Input):
    """A customer, a visitor, a history on trial, or any of them together."""

    customer_id: StoredId | None = None
    visitor_id: Id | None = None
    history: list[Interaction] = Field([], fail_fast=True, max_length=MAX_BATCH)


class ArticleEdit(Input):
    """Fields that are left out stay as they are. A variant has its own stock; its other fields are its article's."""

    available: bool = True
    stock: int | None = Field(None, exclude=True, description="Sets `available`, unless that is given too.")
    price: Price | None = None
    prod_name: Text | None = None
    detail_desc: Text | None = None
    slot: Slot | None = Field(None, description="Null says that the article is not worn.")
    audience: Audience | None = None
    attributes: dict[Id, Text | None] = Field({}, fail_fast=True, max_length=100)

    @model_validator(mode="after")
    def _is_available_while_in_stock(self) -> Self:
        if self.stock is not None and "available" not in self.model_fields_set:
            self.available = self.stock > 0
        return self


class NewArticle(ArticleEdit):
    """A slot or audience that is left out is inferred."""

    product_code: Id | None = None
    picture: str | None = Field(None, description="The picture file in base64.")


@dataclass(slots=True)
class Item:
    article_id: str
    score: float
    sources: list[str]
    reason: str
    attributes: dict[str, Any] | None = None
    picture_url: str | None = None


@dataclass(slots=True, kw_only=True)
class Answer:
    """`degraded` names what did not answer: `features`, `index` or `search`."""

    release: str
    request_id: str
    degraded: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Reply(Answer):
    items: list[Item]


@dataclass(slots=True)
class Seen:
    """The garment that a photo query used. `box` is left, top, right, bottom, in the upright photo's pixels."""

    slot: Slot | None
    audience: Audience
    box: tuple[int, int, int, int]


@dataclass(slots=True)
class PhotoReply(Reply):
    garment: Seen


@dataclass(slots=True)
class Look:
    score: float
    items: list[Item]


@dataclass(slots=True)
class OutfitReply(Answer):
    outfits: list[Look]


@dataclass(slots=True)
class PlacedItem(Item):
    """`rule` is the one that moved it, if any did."""

    rule: str | None = None


@dataclass(slots=True)
class PlacedReply(Reply):
    """In an `external` arm there are no items, and the caller shows its own. An outfit's are its first look's."""

    items: list[PlacedItem]  # type: ignore[assignment]
    arm: str | None = None
    external: bool = False
    outfits: list[Look] = field(default_factory=list)

    def every_item(self) -> list[PlacedItem]:
        return [item for look in self.outfits for item in look.items if isinstance(item, PlacedItem)] or self.items


@dataclass(slots=True)
class Prospect:
    customer_id: str
    score: float


@dataclass(slots=True)
class AudienceReply(Answer):
    customers: list[Prospect]


@dataclass(slots=True)
class Receipt:
    """`ignored` events are those of erased customers."""

    accepted: int
    duplicates: int
    ignored: int
    degraded: list[str]


def checked(kind: type[M], given: M | dict[str, Any]) -> M:
    try:
        return given if isinstance(given, kind) else kind.model_validate(given)
    except ValidationError as error:
        raise OutfitterError(explain(error)) from None
