"""Every query that Outfitter answers. The HTTP server is a thin layer over this."""

import copy
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from outfitter.catalogue.cache import CatalogueCache
from outfitter.catalogue.live import LiveCatalogue
from outfitter.catalogue.sizes import usual
from outfitter.home import Home
from outfitter.names import AUDIENCES, MAX_K, SLOTS
from outfitter.placements.results import Results
from outfitter.recommend import reasons, shaping, shelves
from outfitter.recommend.placement.showing import Placements
from outfitter.recommend.profiles import Asked, OnlineProfiles
from outfitter.recommend.replies import describe, new_request_id, reply_of
from outfitter.recommend.services import Services
from outfitter.recommend.writer import Writer
from outfitter.releases.shortlists import SOURCE_NAMES, Question, Shortlist
from outfitter.schemas import (
    ArticleOptions,
    AudienceOptions,
    AudienceReply,
    Basket,
    BasketOptions,
    ComplementOptions,
    Item,
    Look,
    Options,
    OutfitOptions,
    OutfitReply,
    Page,
    PersonalOptions,
    PhotoOptions,
    PhotoReply,
    PlacedReply,
    Reply,
    Shopper,
    checked,
)
from outfitter.shop import day_of
from outfitter_models.arrays import Array, best
from outfitter_models.complements import baskets
from outfitter_models.complements.outfits import Budget, Wishes
from outfitter_models.data.catalogue import NO_SLOT
from outfitter_models.data.history import Customers
from outfitter_models.ranking.selection import ALL_CANDIDATES, ANY_KINDS

CACHED_SHORTLISTS = 20_000
# Is given the name of a stage of a query, and times the block.
Timer = Callable[[str], AbstractContextManager[object]]


class Recommender:
    """Options are keywords with the names that they have over HTTP, such as `k=5` or `filter=["price:..30"]`."""

    def __init__(self, home: Home, services: Services | None = None) -> None:
        self.services = services or Services.local(CatalogueCache(home))
        self.home, self.catalogues = home, self.services.catalogues
        self.timed: Timer = nullcontext
        self.catalogues.get()
        self.profiles = OnlineProfiles(home)
        self._lock, self._trends = threading.Lock(), shelves.Trends(self.services.activity)
        self.placements = Placements(self)
        self._fixed: tuple[LiveCatalogue, Asked] | None = None

    @classmethod
    def open(cls, home: Path | str = ".outfitter") -> "Recommender":
        """Follows the home's promotions, events and edits. Vectors are searched in memory, so it needs no server."""
        return cls(Home(home))

    @cached_property
    def writer(self) -> Writer:
        """Records events, edits articles and erases customers."""
        return Writer(self.catalogues, self.services.photos)

    def recommendations(self, customer_id: str | None = None, options: Options | None = None, **keywords: Any) -> Reply:
        """What the customer, or the one with `visitor_id`, will want next. One who is unknown gets what is selling."""
        options = options or checked(PersonalOptions, keywords)
        visitor_id = options.visitor_id if isinstance(options, PersonalOptions) else None
        return self.batch([_known_as(customer_id, visitor_id)], options)[0]

    def best_sellers(self, options: ArticleOptions | None = None, **keywords: Any) -> Reply:
        return self._shelf(shelves.best_sellers, options or checked(ArticleOptions, keywords))

    def trending(self, options: ArticleOptions | None = None, **keywords: Any) -> Reply:
        """What more people than usual are choosing or viewing, live events included."""
        return self._shelf(self._trends.shelf, options or checked(ArticleOptions, keywords))

    def new_arrivals(self, options: ArticleOptions | None = None, **keywords: Any) -> Reply:
        return self._shelf(shelves.new_arrivals, options or checked(ArticleOptions, keywords))

    def batch(
        self, shoppers: Sequence[Shopper | dict[str, Any]], options: Options | None = None, **keywords: Any
    ) -> list[Reply]:
        options = options or checked(Options, keywords)
        live = self._live(options.release)
        customers, fits, degraded = self._customers(live, [checked(Shopper, one) for one in shoppers], options.size)
        allowed, boosts, replies = shaping.allowed_by(live, options), shaping.boosts_of(live, options), []
        levels = shaping.boost_levels(boosts, allowed)
        for i, fit in enumerate(fits):
            customer = customers.part(slice(i, i + 1))
            mask = shaping.without_owned(live, allowed, options, customer)
            draws = [mask, *(mask & lifted for lifted in levels)]
            reordered = options.diversity or options.boost or fit
            keep = options.k + ALL_CANDIDATES if reordered else options.k
            kinds = ANY_KINDS if reordered else shaping.kinds_for(live, options)
            with self.timed("ranking"):
                found = [live.view.personal.recommend(customer, options.k, draw, keep, kinds) for draw in draws]
            articles, scores, sources, causes = (
                np.concatenate([lists[part][0] for lists in found]) for part in range(4)
            )
            listed = np.flatnonzero(articles >= 0) if boosts is None else shaping.first_of_each(articles)
            chosen, gains = listed, scores[listed]
            if reordered:
                places, gains = shaping.choose(live, articles[listed], gains, options, boosts, fit, personal=True)
                chosen = listed[places]
            items = _personal_items(live, customer, articles[chosen], gains, sources[chosen], causes[chosen])
            replies.append(reply_of(live, items, options.details, degraded))
        return replies

    def rank(
        self,
        shopper: Shopper | dict[str, Any],
        article_ids: Sequence[str],
        options: Options | None = None,
        **keywords: Any,
    ) -> Reply:
        """The caller's own articles, best first. Those that are unknown, unavailable or filtered out are dropped."""
        options = options or checked(Options, {"k": min(max(len(article_ids), 1), MAX_K)} | keywords)
        live = self._live(options.release)
        customer, (fit,), degraded = self._customers(live, [checked(Shopper, shopper)], options.size)
        rows = shaping.rows_of(live, article_ids)
        rows = rows[shaping.allowed_for(live, options, customer)[rows]]
        if not len(rows):
            return reply_of(live, [], False, degraded)
        found = live.view.personal.candidates(customer, 0, live.available, rows)
        scores, boosts = live.view.personal.ranker.score(found.features), shaping.boosts_of(live, options)
        chosen, gains = shaping.choose(live, rows, scores, options, boosts, fit, personal=True)
        items = _personal_items(live, customer, rows[chosen], gains, found.sources[chosen], found.cause[chosen])
        return reply_of(live, items, options.details, degraded)

    def complements(self, article_id: str, options: ComplementOptions | None = None, **keywords: Any) -> Reply:
        """What goes with the article, ranked for `customer_id` when there is one."""
        options = options or checked(ComplementOptions, keywords)
        live = self._live(options.release)
        row = live.view.row(article_id)
        slots = _slots_or_usual(options.slot)
        questions = [Question(live.release.name, False, live.view.ids[row], slot, options.seed) for slot in slots]
        return self._about(live, questions, live.labels[row], options)

    def similar(self, article_id: str, options: ArticleOptions | None = None, **keywords: Any) -> Reply:
        options = options or checked(ArticleOptions, keywords)
        live = self._live(options.release)
        row = live.view.row(article_id)
        return self._about(live, [Question(live.release.name, True, live.view.ids[row])], live.labels[row], options)

    def photo_complements(self, photo: bytes, options: PhotoOptions | None = None, **keywords: Any) -> PhotoReply:
        """The same for a picture of a garment, or of a person wearing one."""
        return self._about_photo(photo, False, options or checked(PhotoOptions, keywords))

    def photo_similar(self, photo: bytes, options: PhotoOptions | None = None, **keywords: Any) -> PhotoReply:
        return self._about_photo(photo, True, options or checked(PhotoOptions, keywords))

    def basket(self, article_ids: Sequence[str], options: BasketOptions | None = None, **keywords: Any) -> Reply:
        """What completes several articles, the latest last. Unknown ones are passed over, unless all are."""
        options = options or checked(Basket, {"article_ids": article_ids} | keywords)
        live = self._live(options.release)
        view, rows = live.view, shaping.rows_of(live, article_ids)
        latest = rows[-1] if len(rows) else view.row(article_ids[-1])
        pieces = baskets.outfit_in(view.catalogue, view.themes, rows)
        slots = _slots(options.slot) or baskets.missing_slots(view.catalogue, pieces)
        if len(pieces) and slots:
            ids, label = tuple(view.ids[row] for row in pieces), reasons.label_of(live, pieces)
            questions = [Question(live.release.name, False, None, slot, basket=ids) for slot in slots]
        else:
            label, partners = live.labels[latest], _slots_or_usual(options.slot)
            questions = [Question(live.release.name, False, view.ids[latest], slot) for slot in partners]
        return self._about(live, questions, label, options, without=rows)

    def outfits(self, article_id: str, options: OutfitOptions | None = None, **keywords: Any) -> OutfitReply:
        """Whole looks, each starting with the article. There are none for an article without a slot."""
        options = options or checked(OutfitOptions, keywords)
        live = self._live(options.release)
        row = live.view.row(article_id)
        customer, (fit,), degraded = self._customers(live, [_asker(options)], options.size)
        allowed, owned = shaping.allowed_for(live, options, customer), np.zeros(live.view.catalogue.size, bool)
        owned[shaping.purchases_of(customer)] = True
        wishes = Wishes(
            allowed=usual.where_possible(live, allowed, fit) | (allowed & owned),
            looks=options.k,
            slots=tuple(_slots(options.slot)),
            boosts=shaping.boosts_of(live, options),
            owned=owned if (allowed & owned).any() else None,
            budget=None if options.budget is None else Budget(options.budget, live.articles["price"].to_numpy()),
        )
        looks, known = [], customer if _is_known(customer) else None
        for pieces, score in self.services.search.outfits(live.release.name, live.view.ids[row], wishes, known):
            items = [Item(live.view.ids[row], round(score, 4), ["query"], "the article asked about")]
            for piece in pieces:
                sources, reason = reasons.for_outfit(live, row, piece, customer.histories.entries)
                items.append(Item(live.view.ids[piece], round(score, 4), sources, reason))
            looks.append(Look(round(score, 4), describe(live, items) if options.details else items))
        return OutfitReply(looks, release=live.release.name, request_id=new_request_id(), degraded=degraded)

    def placement(self, name: str, page: Page | None = None, **keywords: Any) -> PlacedReply:
        """A saved list, under its rules and any experiment. It counts as shown."""
        return self.placements.show(name, page or checked(Page, keywords), new_request_id())

    def results(self, experiment: str) -> Results:
        return self.services.measures.results(experiment)

    def within(self, live: LiveCatalogue, shopper: Asked) -> "Recommender":
        """A copy that answers from this catalogue and for this shopper, whatever release or ids a query names."""
        narrowed = copy.copy(self)
        narrowed._fixed = live, shopper
        return narrowed

    def audience(self, article_id: str, options: AudienceOptions | None = None, **keywords: Any) -> AudienceReply:
        """The consenting customers most likely to want the article."""
        options = options or checked(AudienceOptions, keywords)
        live = self._live(options.release)
        live.view.row(article_id)
        customers = self.services.audiences.of(live.release.name, article_id, options)
        return AudienceReply(customers, release=live.release.name, request_id=new_request_id())

    def history(self, customer_id: str) -> Reply:
        """What Outfitter knows that the customer did, newest first."""
        live = self.catalogues.get()
        customer, _, degraded = self._customers(live, [checked(Shopper, {"customer_id": customer_id})])
        items = [
            Item(
                live.view.ids[entry["article"]],
                float(entry["quantity"]),
                ["history"],
                reasons.done_on(int(entry["kind"]), int(entry["day"])),
            )
            for entry in customer.histories.entries[::-1]
        ]
        reply = reply_of(live, items, True, degraded)
        for item, day in zip(items, customer.histories.entries["day"][::-1].tolist(), strict=True):
            item.attributes = (item.attributes or {}) | {"done_on": str(day_of(day))}
        return reply

    def degraded(self) -> list[str]:
        """The stores that are not answering now."""
        return ([] if self.profiles.is_up() else ["features"]) + self.services.search.degraded()

    def warm_up(self) -> None:
        """Load the compiled code, which the first caller would otherwise wait for."""
        live = self.catalogues.get()
        shopper = {"customer_id": "-", "history": [{"article_id": live.view.ids[0]}]}
        self.batch([shopper], diversity=0.1)
        self.rank(shopper, live.view.ids[:2])

    def _live(self, release: str | None) -> LiveCatalogue:
        return self._fixed[0] if self._fixed else self.catalogues.servable(release)

    def _customers(self, live: LiveCatalogue, shoppers: Sequence[Shopper], sizes: Sequence[str] = ()) -> Asked:
        if self._fixed:
            return self._fixed[1]._replace(degraded=[])
        with self.timed("features"):
            found, answered = self.profiles.of_shoppers(live.view, shoppers)
        return found.asked(live, sizes, answered)

    def _shelf(self, stocked: Callable[[LiveCatalogue], shelves.Shelf], options: ArticleOptions) -> Reply:
        """The same order for everyone. A shopper's id serves their sizes, returns and `exclude_purchased`."""
        live = self._live(options.release)
        shelf, boosts = stocked(live), shaping.boosts_of(live, options)
        customer, (fit,), degraded = self._customers(live, [_asker(options)], options.size)
        scores = np.where(shaping.allowed_for(live, options, customer), shelf.scores, -np.inf)
        rows = best(scores if boosts is None else scores + boosts, options.k + ALL_CANDIDATES)
        options = options.model_copy(update={"diversity": options.diversity or 0})
        chosen, gains = shaping.choose(live, rows, scores[rows], options, boosts, fit, personal=False)
        items = [
            Item(live.view.ids[row], round(gain, 4), [shelf.source], shelf.reason(row))
            for row, gain in zip(rows[chosen].tolist(), gains.tolist(), strict=True)
        ]
        return reply_of(live, items, options.details, degraded + shelf.degraded)

    def _about_photo(self, photo: bytes, similar: bool, options: PhotoOptions) -> PhotoReply:
        live = self._live(options.release)
        content, seen = self.services.photos.garment_in(live.release.name, photo, options.of, options.audience)
        garment = content, SLOTS.index(seen.slot) if seen.slot else NO_SLOT, AUDIENCES.index(seen.audience)
        slots = _slots_or_usual(options.slot)
        questions = [Question(live.release.name, similar, None, slot, options.seed, garment) for slot in slots]
        reply = self._about(live, questions, seen.slot or "garment", options)
        return PhotoReply(
            reply.items, seen, release=reply.release, request_id=reply.request_id, degraded=reply.degraded
        )

    def _about(
        self,
        live: LiveCatalogue,
        questions: Sequence[Question],
        label: str,
        options: ArticleOptions,
        without: Array | None = None,
    ) -> Reply:
        """The answers to several questions take turns in one list."""
        customer, (fit,), degraded = self._customers(live, [_asker(options)], options.size)
        allowed, boosts = shaping.allowed_for(live, options, customer), shaping.boosts_of(live, options)
        if without is not None:
            allowed = allowed & ~np.isin(live.view.catalogue.product, live.view.catalogue.product[without])
        lists = []
        for question in questions:
            shortlist, kept = self._candidates(live, question, allowed, boosts, options.k)
            rows, scores = shortlist.rows, shortlist.scores[kept]
            if _is_known(customer):
                with self.timed("ranking"):
                    scores = scores + live.view.personal.preference(customer, rows[kept])
            chosen, gains = shaping.choose(live, rows[kept], scores, options, boosts, fit, personal=False)
            items = []
            for i, gain in zip(kept[chosen].tolist(), gains.tolist(), strict=True):
                sources = reasons.named(int(shortlist.sources[i]), SOURCE_NAMES)
                reason = reasons.for_article(live, rows[i], sources, label)
                items.append(Item(live.view.ids[rows[i]], round(gain, 4), list(sources), reason))
            lists.append(items)
            degraded += [name for name in shortlist.degraded if name not in degraded]
        items = lists[0] if len(lists) == 1 else shaping.in_turns(lists, options.k)
        return reply_of(live, items, options.details, degraded)

    def _candidates(
        self, live: LiveCatalogue, question: Question, allowed: Array, boosts: Array | None, k: int
    ) -> tuple[Shortlist, Array]:
        """A shortlist that has enough allowed and boosted articles, and their positions in it."""
        shortlist = self._shortlist(live, question)
        kept = _allowed_of(shortlist, allowed)
        if len(kept) < 2 * k and not shortlist.exhaustive:
            shortlist = self.services.search.shortlist(question, allowed, k)
            kept = _allowed_of(shortlist, allowed)
        for lifted in [] if shortlist.exhaustive else shaping.boost_levels(boosts, allowed):
            if lifted[shortlist.rows[kept]].sum() < 2 * k:
                shortlist = _joined(shortlist, self.services.search.shortlist(question, allowed & lifted, k))
                kept = _allowed_of(shortlist, allowed)
        return shortlist, kept

    def _shortlist(self, live: LiveCatalogue, question: Question) -> Shortlist:
        """Before any filter or customer: from the release, or else cached until articles are added."""
        prepared, row = live.view.prepared, live.view.rows.get(question.article_id or "", -1)
        if prepared and (shortlist := prepared.answer(question, row)):
            return shortlist
        cache, cacheable = live.view.shortlists, question.article_id is not None
        with self._lock:
            if cacheable and question in cache:
                cache.move_to_end(question)
                return cache[question]  # type: ignore[no-any-return]
        shortlist = self.services.search.shortlist(question)
        if cacheable and not shortlist.degraded:
            with self._lock:
                cache[question] = shortlist
                if len(cache) > CACHED_SHORTLISTS:
                    cache.popitem(last=False)
        return shortlist


def _slots(names: Sequence[str]) -> list[int]:
    return [SLOTS.index(name) for name in dict.fromkeys(names)]


def _slots_or_usual(names: Sequence[str]) -> Sequence[int | None]:
    return _slots(names) if names else [None]


def _is_known(customer: Customers) -> bool:
    return bool(len(customer.histories.entries) or customer.traits.any())


def _known_as(customer_id: str | None, visitor_id: str | None) -> Shopper:
    return Shopper.model_construct(customer_id=customer_id, visitor_id=visitor_id, history=[])


def _asker(options: ArticleOptions | OutfitOptions) -> Shopper:
    return _known_as(options.customer_id, options.visitor_id)


def _allowed_of(shortlist: Shortlist, allowed: Array) -> Array:
    """Positions in the shortlist. The search service may already know of an article that was added a moment ago."""
    return np.flatnonzero(allowed.take(shortlist.rows, mode="clip") & (shortlist.rows < len(allowed)))


def _joined(first: Shortlist, second: Shortlist) -> Shortlist:
    rows = np.concatenate([first.rows, second.rows])
    scores, sources = np.concatenate([first.scores, second.scores]), np.concatenate([first.sources, second.sources])
    distinct, degraded = shaping.first_of_each(rows), list(dict.fromkeys(first.degraded + second.degraded))
    return Shortlist(rows[distinct], scores[distinct], sources[distinct], False, degraded)


def _personal_items(
    live: LiveCatalogue, customer: Customers, articles: Array, scores: Array, sources: Array, causes: Array
) -> list[Item]:
    items = []
    for article, score, bits, cause in zip(
        articles.tolist(), scores.tolist(), sources.tolist(), causes.tolist(), strict=True
    ):
        names = reasons.named(bits)
        reason = reasons.for_customer(live, article, names, cause, customer.histories.entries)
        items.append(Item(live.view.ids[article], round(score, 4), list(names or ["given"]), reason))
    return items
