"""What a merchandiser saves: placements and experiments."""

from datetime import UTC, datetime
from functools import cached_property
from hashlib import blake2b
from itertools import accumulate
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PositiveInt, StringConstraints, model_validator

from outfitter.names import DEFAULT_K
from outfitter.schemas import Id, Input, Options, Price, Slots, StoredId, Text

Kind = Literal[
    "recommendations", "complements", "similar", "outfit", "basket", "best-sellers", "trending", "new-arrivals"
]
ABOUT_ARTICLES = ("complements", "similar", "outfit", "basket")
Goal = Literal["revenue", "conversion", "click_through"]
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]
Moment = Annotated[datetime, AfterValidator(lambda moment: moment.replace(tzinfo=moment.tzinfo or UTC))]
MAX_RULES, MAX_LOOKS, DEFAULT_LOOKS = 50, 10, 3
Texts = Annotated[list[Text], Field(fail_fast=True, max_length=MAX_RULES)]
Ratio = Annotated[float, Field(ge=0, le=1e6)]


class Pin(Input):
    article_id: StoredId
    position: PositiveInt = Field(description="The first is 1.")
    start: Moment | None = None
    end: Moment | None = None

    @model_validator(mode="after")
    def _ends_after_it_starts(self) -> Self:
        if self.start and self.end and self.end <= self.start:
            raise ValueError("its end is not after its start")
        return self

    def holds_at(self, now: datetime) -> bool:
        return (self.start is None or self.start <= now) and (self.end is None or now < self.end)


class Condition(Input):
    """On the page of an article that matches `article`, these filters apply too."""

    article: Text
    filter: Texts


class Placement(Options):
    """A kind of list with its options, and the rules that then apply to it."""

    kind: Kind
    slot: Slots = Field([], description="For complements, outfits and baskets.")
    budget: Price | None = None
    fallback: Kind | None = Field(None, description="Fills a list that runs short, under the same rules.")
    pins: list[Pin] = Field([], fail_fast=True, max_length=MAX_RULES)
    bury: Texts = Field([], description="What matches one of these filters is shown only if nothing else is left.")
    at_most: dict[Id, PositiveInt] = Field({}, max_length=10, description="So many with each value of an attribute.")
    never_together: list[tuple[Text, Text]] = Field([], fail_fast=True, max_length=MAX_RULES)
    same: Texts = Field([], description="Attributes that must be as the page's article has them.")
    different: Texts = Field([], description="Attributes that must not be.")
    price_ratio: tuple[Ratio, Ratio] | None = Field(None, description="The least and most, over the article's price.")
    when: list[Condition] = Field([], fail_fast=True, max_length=MAX_RULES)
    public: bool = Field(False, description="A public key may ask for it.")
    attributes: Texts = Field([], description="Those that its items carry. A public reply has no others.")

    @model_validator(mode="after")
    def _can_be_served(self) -> Self:
        if self.kind == "outfit" and "k" not in self.model_fields_set:
            self.k = DEFAULT_LOOKS
        positions, pinned = [pin.position for pin in self.pins], [pin.article_id for pin in self.pins]
        faults = {
            f"an outfit has at most {MAX_LOOKS} looks": self.kind == "outfit" and self.k > MAX_LOOKS,
            "an outfit takes no pins or diversity": self.kind == "outfit" and (pinned or self.diversity is not None),
            "only an outfit takes a budget": self.kind != "outfit" and self.budget is not None,
            f"{self.kind} take no slot; filter on it": self.slot
            and self.kind not in ("complements", "outfit", "basket"),
            "an outfit is no fallback": self.fallback == "outfit",
            f"a pin's position is beyond k, which is {self.k}": max(positions, default=0) > self.k,
            "price_ratio has its least first": self.price_ratio and self.price_ratio[0] > self.price_ratio[1],
        }
        if fault := next((fault for fault, found in faults.items() if found), None):
            raise ValueError(fault)
        return self

    @property
    def length(self) -> int:
        """Of a flat list. An outfit's `k` counts looks."""
        return DEFAULT_K if self.kind == "outfit" else self.k


class Arm(Input):
    """With only a share, it shows the experiment's own placement."""

    share: float = Field(gt=0, lt=1)
    placement: Name | None = None
    release: Id | None = None
    external: bool = Field(False, description="The caller shows its present recommender.")

    @model_validator(mode="after")
    def _shows_one_thing(self) -> Self:
        if self.external and (self.placement or self.release):
            raise ValueError("an external arm names no placement or release")
        return self


class Experiment(Input):
    placement: Name
    arms: dict[Name, Arm] = Field(min_length=2, max_length=10)
    goal: Goal = Field("revenue", description="What decides the winner.")
    stopped: bool = False

    @model_validator(mode="after")
    def _shares_add_up(self) -> Self:
        if abs(sum(arm.share for arm in self.arms.values()) - 1) > 0.011:
            raise ValueError("the arms' shares must add up to 1")
        return self

    @cached_property
    def shares(self) -> dict[str, float]:
        """In the order of the names, since JSON does not promise any."""
        total = sum(arm.share for arm in self.arms.values())
        return {name: self.arms[name].share / total for name in sorted(self.arms)}

    def arm_for(self, shopper: int, run: str) -> str:
        """`run` differs between experiments, so that their splits are independent."""
        place = int.from_bytes(blake2b(f"{run} {shopper}".encode(), digest_size=6).digest()) / 2**48
        ends = zip(self.shares, accumulate(self.shares.values()), strict=True)
        return next((name for name, end in ends if place < end), max(self.arms))
