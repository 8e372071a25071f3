// What the views are made of. Everything from the server enters the page as text or properties, never as markup.
import { ask, call, curl, query } from "./server.js";

export const SLOTS = ["top", "bottom", "outerwear", "dress", "shoes", "bag", "accessory", "swimwear", "underwear", "nightwear"];
export const AUDIENCES = ["women", "men", "children", "unisex"];
const pictures = new Map();

export function h(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

export const redraw = () => dispatchEvent(new Event("redraw"));
export const note = (...text) => h("p", { className: "note" }, text);
export const problem = (text) => h("p", { className: "problem" }, text);
export const number = (value, digits = 0) => value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
export const percent = (value, digits = 1) => `${number(100 * value, digits)}%`;
export const day = (text) => new Date(text).toLocaleDateString("en-GB", { dateStyle: "medium", timeZone: "UTC" });
export const state = () => Object.fromEntries(new URLSearchParams(location.hash.split("?")[1]));

// The chosen customer comes along, until it is cleared.
export const address = (view, values = {}) => `#${view}${query({ customer: state().customer, ...values })}`;
export const go = (view, values) => (location.hash = address(view, values));
export const link = (view, values, ...text) => h("a", { className: "link", href: address(view, values) }, text);

// A titled part of the page that shows the reply to one request.
export function panel(title, request, draw, className = "") {
  const content = h("div", { ariaLive: "polite" }, note("Loading…"));
  const line = h("pre", { hidden: true }, curl(request));
  const copy = h("button", { className: "quiet", type: "button" }, "Copy as curl");
  copy.onclick = () => {
    line.hidden = false;
    navigator.clipboard?.writeText(line.textContent).catch(() => {});
  };
  ask(request)
    .then((reply) => h("div", {}, reply.degraded?.length && problem(`Degraded: ${reply.degraded.join(", ")}`), draw(reply)))
    .catch((error) => problem(error.message))
    .then((drawn) => {
      content.replaceChildren(drawn);
      dispatchEvent(new Event("drawn"));
    });
  return h("section", { className }, h("div", {}, h("h2", {}, title), copy), line, content);
}

// A button that changes something. `request` may return nothing, to call it off.
export function action(label, request, then = redraw) {
  const failure = h("span", { className: "problem", role: "alert" });
  async function onclick() {
    try {
      const asked = request();
      if (asked) then(await ask(asked));
      failure.textContent = "";
    } catch (error) {
      failure.textContent = error.message;
    }
  }
  return h("span", { className: "action" }, h("button", { type: "button", onclick }, label), failure);
}

// Fetched rather than linked, because an <img> cannot send the key.
function picture({ picture_url: path }) {
  if (!path) return h("div", { className: "blank" });
  if (!pictures.has(path)) pictures.set(path, call({ path }).then((reply) => reply.blob()).then(URL.createObjectURL));
  const image = h("img", { alt: "" });
  pictures.get(path).then((source) => (image.src = source), () => pictures.delete(path));
  return image;
}

// `below` gives what stands under each card: by default, its reason.
export function cards(items, below = (item) => h("small", {}, item.reason)) {
  if (!items.length) return note("Nothing here.");
  const card = (item) => {
    const { prod_name, product_type_name, available } = item.attributes;
    return h("div", { className: "card", title: `${item.article_id}: ${item.sources.join(", ")}` },
      h("a", { href: address("articles", { id: item.article_id }) }, picture(item), prod_name || product_type_name || item.article_id),
      !available && h("b", { className: "mark" }, "Unavailable"),
      item.rule && h("b", { className: "mark rule" }, item.rule),
      below(item));
  };
  return h("div", { className: "cards" }, items.map(card));
}

export const bare = () => null;
export const looks = ({ outfits }) => outfits.length
  ? outfits.map((look) => h("div", { className: "look" }, cards(look.items, bare)))
  : note("No look suits it.");

export function searchBar(placeholder, value, onSearch, ...controls) {
  const box = h("input", { type: "search", placeholder, ariaLabel: placeholder, value: value || "" });
  const onsubmit = (event) => { event.preventDefault(); onSearch(box.value.trim()); };
  return h("form", { className: "bar", onsubmit }, box, h("button", {}, "Search"), controls);
}

// `empty` names the option that chooses nothing, if there is one.
export function choice(label, values, chosen, onChoose, empty) {
  const options = [...(empty ? [""] : []), ...values].map((value) => h("option", { value, selected: value === (chosen || "") }, value || empty));
  return h("select", { ariaLabel: label, onchange: (event) => onChoose?.(event.target.value) }, options);
}

export const field = (label, control, hint) => h("label", { className: "field" }, h("span", {}, label), control, hint && h("small", {}, hint));

export function table(header, rows) {
  const row = (tag) => (cells) => h("tr", {}, cells.map((cell) => h(tag, {}, cell)));
  return h("div", { className: "scrolls" }, h("table", {}, row("th")(header), rows.map(row("td"))));
}
