import { address, bare, cards, day, go, h, link, note, number, panel, redraw, searchBar } from "./parts.js";
import { query, segment } from "./server.js";

const SHOWN = 18;
const bought = [];

export function customers({ customer, q, all }) {
  const bar = searchBar("The start of a customer's id", q, (text) => go("customers", { q: text, customer: null }));
  const choose = (name) => h("a", { className: "button", href: address("customers", { customer: name }) }, name);
  const found = (ids) => ids.length ? h("div", { className: "ids" }, ids.map(choose)) : note("No customer with a history has such an id.");
  if (!customer) return [bar, panel("Customers", { path: "/v1/customers" + query({ q }) }, found)];
  const path = `/v1/customers/${segment(customer)}`;
  const done = (item) => h("small", {}, `${item.reason.split(" on ")[0]} on ${day(item.attributes.done_on)}`);
  const history = ({ items }) => [
    !all && items.length > SHOWN && note(`The latest ${SHOWN} of ${number(items.length)}. `, link("customers", { all: true }, "Show all")),
    cards(all ? items : items.slice(0, SHOWN), done)];
  return [bar, h("div", { className: "beside" },
    panel("History", { path: `${path}/history` }, history, "history"),
    panel("Recommended", { path: `${path}/recommendations?k=${SHOWN}&details=true` }, (reply) => cards(reply.items)))];
}

export function trial() {
  const body = { customers: [{ history: bought.map(({ article_id }) => ({ article_id })) }], k: SHOWN, exclude_purchased: true, details: true };
  const reset = h("button", { className: "quiet", onclick: () => { bought.length = 0; redraw(); } }, "Start again");
  const buy = (item) => [h("small", {}, item.reason), h("button", { onclick: () => { bought.push(item); redraw(); } }, "Buy")];
  return [note("Buy as an anonymous shopper and watch the list change. Nothing is recorded."),
    h("div", { className: "beside" },
      h("section", { className: "history" }, h("div", {}, h("h2", {}, "Bought"), reset), cards(bought.toReversed(), bare)),
      panel("Recommended", { path: "/v1/recommendations", body }, (reply) => cards(reply.results[0].items, buy)))];
}
