"""Answering for a placement: the shopper's arm, its list, and the record of having shown it."""

import time
from typing import TYPE_CHECKING

from outfitter.catalogue.live import LiveCatalogue
from outfitter.errors import OutfitterError
from outfitter.placements import rules
from outfitter.placements.definitions import Placement
from outfitter.placements.saved import Saved
from outfitter.recommend.placement.placing import Placing
from outfitter.recommend.profiles import Asked
from outfitter.recommend.replies import describe, new_request_id
from outfitter.schemas import Page, PlacedReply, Shopper
from outfitter.stores import erasure
from outfitter.stores.journal.interface import visitor_key
from outfitter.stores.journal.outcomes import Shown
from outfitter.stores.packing import linked_visitor

if TYPE_CHECKING:
    from outfitter.recommend.recommender import Recommender


class Placements:
    def __init__(self, shop: "Recommender") -> None:
        self.shop, self.saved = shop, Saved(shop.home)
        # By name: the definition and the catalogue's columns when it was last checked, and what was found.
        self.checked: dict[str, tuple[Placement, object, Placement, list[str]]] = {}

    def show(self, name: str, page: Page, request_id: str) -> PlacedReply:
        """A rule or release that has stopped working is passed over, and the reply says `rules` or `release`."""
        shop, saved = self.shop, self.saved.refreshed()
        own, running, live = saved.placements.get(name), saved.running.get(name), shop.catalogues.get()
        customer_id = (
            None if not page.customer_id or erasure.is_erased(shop.home, page.customer_id) else page.customer_id
        )
        who = [Shopper.model_construct(customer_id=customer_id, visitor_id=page.visitor_id, history=[])]
        with shop.timed("features"):
            profile, answered = shop.profiles.of_shoppers(live.view, who)
        # The visitor comes first, and then the one whom the customer last was, so that logging in changes no arm.
        customer = erasure.key_of(customer_id) if customer_id else None
        shopper = erasure.key_of(visitor_key(page.visitor_id)) if page.visitor_id else None
        shopper = shopper or linked_visitor(profile.histories[0]) or (customer if answered else None)
        label = running.experiment.arm_for(shopper, running.run) if running and shopper else None
        arm = running.experiment.arms[label] if running and label else None

        reply = PlacedReply([], label, bool(arm and arm.external), release=live.release.name, request_id=request_id)
        if not reply.external:
            shown = arm.placement if arm and arm.placement else name
            if (release := (arm and arm.release) or saved.placements.get(shown).release) not in (None, reply.release):
                try:
                    live = shop.catalogues.servable(release)
                    profile, answered = shop.profiles.of_shoppers(live.view, who)
                except OutfitterError:
                    reply.degraded.append("release")
            placement, faults = self.workable(shown, live)
            if own.public and shown != name:
                placement = placement.model_copy(update={"public": True, "attributes": own.attributes})
            reply.degraded += ["rules"] * bool(faults)
            fill(reply, shop, live, placement, page, profile.asked(live, page.size or placement.size, answered))
        article_ids = None if reply.external else [item.article_id for item in reply.every_item()]
        run = running.run if running and label else None
        shop.services.measures.show([Shown(request_id, time.time(), name, shopper, customer, run, label, article_ids)])
        return reply

    def preview(self, placement: Placement, page: Page) -> PlacedReply:
        """What a placement would show if it were saved, with every attribute. It does not count as shown."""
        shop, live = self.shop, self.shop.catalogues.servable(placement.release)
        rules.check_workable(placement, live)
        who = Shopper.model_construct(customer_id=page.customer_id, visitor_id=page.visitor_id, history=[])
        profile, answered = shop.profiles.of_shoppers(live.view, [who])
        reply = PlacedReply([], release=live.release.name, request_id=new_request_id())
        fill(reply, shop, live, placement, page, profile.asked(live, page.size or placement.size, answered))
        describe(live, reply.every_item())
        return reply

    def workable(self, name: str, live: LiveCatalogue) -> tuple[Placement, list[str]]:
        """Checked again only when the placement changes, or the catalogue's articles or columns do."""
        placement, state, last = (
            self.saved.placements.get(name),
            (live.view, live.articles.width),
            self.checked.get(name),
        )
        if last is None or last[0] is not placement or last[1] != state:
            last = self.checked[name] = placement, state, *rules.workable(placement, live)
        return last[2:]


def fill(
    reply: PlacedReply, shop: "Recommender", live: LiveCatalogue, placement: Placement, page: Page, asked: Asked
) -> None:
    placing = Placing(shop, live, placement, page, asked)
    reply.outfits = placing.looks() if placement.kind == "outfit" else []
    reply.items = reply.outfits[0].items if reply.outfits else placing.items()  # type: ignore[assignment]
    reply.release = live.release.name
    reply.degraded += placing.degraded
