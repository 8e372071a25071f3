import { AUDIENCES, SLOTS, action, bare, cards, choice, field, go, h, link, looks, note, number, panel, percent, searchBar } from "./parts.js";
import { usePhoto } from "./photo.js";
import { query, segment } from "./server.js";

const PAGE = 48;
const path = (id) => `/v1/articles/${segment(id)}`;
const edit = (id, body) => ({ path: path(id), method: "PATCH", body });

export function articleBar({ q, slot, uncertain } = {}) {
  const upload = h("input", { type: "file", accept: "image/*", onchange: (event) => usePhoto(event.target.files[0]) });
  return searchBar("Words or an id, such as red skirt", q, (text) => go("articles", { q: text, slot, uncertain }),
    choice("Slot", SLOTS, slot, (chosen) => go("articles", { q, slot: chosen, uncertain }), "Any slot"),
    h("label", { className: "button" }, "Choose or drop a photo", upload));
}

function reviewed(item) {
  const slot = choice(`Slot of ${item.article_id}`, SLOTS, item.attributes.slot, null, "not worn");
  return [h("small", {}, item.reason), slot, action("Confirm", () => edit(item.article_id, { slot: slot.value || null }))];
}

function results({ q, slot, uncertain, offset }) {
  const start = Number(offset) || 0;
  const turn = (label, to) => link("articles", { q, slot, uncertain, offset: to }, label);
  const draw = ({ items, total }) => [
    h("p", { className: "bar note" },
      items.length ? `${number(start + 1)} to ${number(start + items.length)} of ${number(total)}` : "No article matches.",
      start > 0 && turn("Previous", Math.max(start - PAGE, 0)),
      start + PAGE < total && turn("Next", start + PAGE),
      link("articles", { q, slot, uncertain: !uncertain }, uncertain ? "Back to all articles" : "Review uncertain slots")),
    items.length && cards(items, uncertain ? reviewed : bare)];
  const request = { path: "/v1/articles" + query({ q, slot, uncertain, offset: start, k: PAGE }) };
  return panel(uncertain ? "Inferred slots, the least certain first" : "Articles", request, draw);
}

function editor({ item, variants, decisions }) {
  const now = { price: null, slot: null, ...item.attributes };
  const price = h("input", { type: "number", min: 0, step: "any", value: now.price ?? "" });
  const slot = choice("Slot of this article", SLOTS, now.slot, null, "not worn");
  const audience = choice("Audience", AUDIENCES, now.audience ?? "unisex");
  const available = h("input", { type: "checkbox", checked: now.available });
  const sizes = variants.map((variant) => h("input", { type: "checkbox", checked: variant.available }));
  const decided = (name) => decisions[`${name}_from`]
    && `From: ${decisions[`${name}_from`]}${decisions[`${name}_confidence`] < 1 ? `, ${percent(decisions[`${name}_confidence`], 0)} sure` : ""}`;
  // Only what was changed is sent, since an edit overrules the shop's files.
  function changes() {
    if (!price.reportValidity()) return null;
    const wanted = { price: price.value ? Number(price.value) : null, slot: slot.value || null, audience: audience.value, available: available.checked };
    const changed = Object.entries(wanted).filter(([name, value]) => value !== { audience: "unisex", ...now }[name]);
    const restocked = variants.flatMap(({ variant_id, available: was }, i) => sizes[i].checked === was ? [] : { article_id: variant_id, available: !was });
    return { path: "/v1/articles", method: "PATCH", body: { articles: [{ article_id: item.article_id, ...Object.fromEntries(changed) }, ...restocked] } };
  }
  return h("div", { className: "subject" },
    h("div", {}, cards([item], bare), note(item.article_id)),
    h("div", { className: "fields" }, field("Price", price), field("Slot", slot, decided("slot")), field("Audience", audience, decided("audience")),
      h("label", {}, available, " Available"),
      variants.length && h("fieldset", {}, h("legend", {}, "In stock"), variants.map((variant, i) => h("label", {}, sizes[i], ` ${variant.size || variant.variant_id}`))),
      action("Save", changes)));
}

export function articles(state) {
  const { id, customer, partner } = state;
  if (!id) return [articleBar(state), results(state)];
  const about = (route, values) => ({ path: `${path(id)}/${route}` + query({ details: true, customer_id: customer, ...values }) });
  const list = (reply) => cards(reply.items);
  return [articleBar(), h("div", { className: "beside query" },
    panel("Article", { path: `${path(id)}/details` }, editor),
    h("div", {},
      h("p", { className: "bar" }, "Pair it with", choice("Partner", SLOTS, partner, (chosen) => go("articles", { id, partner: chosen }), "its usual partner")),
      panel("Goes with it", about("complements", { slot: partner }), list),
      panel("Whole outfits", about("outfit"), looks),
      panel("Look-alikes", about("similar"), list)))];
}
