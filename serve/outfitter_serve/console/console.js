// Shows the view that the address names.
import { articles } from "./articles.js";
import { customers, trial } from "./customers.js";
import { experiments } from "./experiments.js";
import { overview, releases } from "./operations.js";
import { address, h, link, state } from "./parts.js";
import { photo, usePhoto } from "./photo.js";
import { placements } from "./placements.js";
import { onKeyChange } from "./server.js";

const VIEWS = new Map(Object.entries({ overview, articles, photo, customers, placements, experiments, trial, releases }));
const main = document.querySelector("main");
const controls = () => [...main.querySelectorAll("input, select, textarea, button, a")];
const nameOf = (control) => control.ariaLabel ?? control.labels?.[0]?.textContent ?? control.textContent;
let focused = null;

// A redraw makes new controls, so the focus goes to the one of the same name, once its panel has loaded.
function refocus() {
  if (!focused || document.activeElement !== document.body) return;
  const namesakes = controls().filter((control) => nameOf(control) === focused.name);
  (namesakes[focused.place] ?? namesakes.at(-1))?.focus({ preventScroll: true });
}

function show() {
  const name = location.hash.slice(1).split("?")[0];
  const [view, values, active] = [VIEWS.has(name) ? name : "articles", state(), document.activeElement];
  focused = main.contains(active) && { name: nameOf(active), place: controls().filter((control) => nameOf(control) === nameOf(active)).indexOf(active) };
  for (const tab of document.querySelectorAll("nav a[href^='#']")) {
    const target = tab.hash.slice(1).split("?")[0];
    Object.assign(tab, { href: address(target), ariaCurrent: target === view ? "page" : null });
  }
  const customer = values.customer && h("p", { className: "bar note" },
    h("span", {}, "Lists are for customer ", h("b", {}, values.customer)), link(view, { ...values, customer: null }, "Clear"));
  main.replaceChildren(...[customer, ...VIEWS.get(view)(values)].filter(Boolean));
  refocus();
}

addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  if (event.dataTransfer.files.length) usePhoto(event.dataTransfer.files[0]);
});
addEventListener("hashchange", () => { scrollTo(0, 0); show(); });
addEventListener("redraw", show);
addEventListener("drawn", refocus);
onKeyChange(show);
show();
