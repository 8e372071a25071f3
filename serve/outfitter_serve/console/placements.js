import { action, cards, choice, day, field, go, h, link, looks, note, panel, problem, table } from "./parts.js";
import { ask, segment } from "./server.js";

const KINDS = ["recommendations", "complements", "similar", "outfit", "basket", "best-sellers", "trending", "new-arrivals"];
const path = (name) => `/v1/placements/${segment(name)}`;
const parts = (line, mark) => line.split(mark).map((part) => part.trim());
const plain = [(rules) => rules, (lines) => lines];
// For each rule: its label, an example, and the way from the rule to lines of text and back.
const RULES = {
  filter: ["Only show", "-slot:underwear", ...plain],
  boost: ["Boost", "colour:red^3", ...plain],
  bury: ["Bury", "price:..5", ...plain],
  pins: ["Pins: position, article, and any start and end", "1, 0108775015, 2027-03-01T09:00",
    (pins) => pins.map((pin) => [pin.position, pin.article_id, pin.start ?? "", pin.end ?? ""].join(", ").replace(/(, )+$/, "")),
    (lines) => lines.map((line) => parts(line, ",")).map(([position, article_id, start, end]) =>
      ({ position: Number(position), article_id, start: start || undefined, end: end || undefined }))],
  at_most: ["At most, of each value", "brand: 2",
    (limits) => Object.entries(limits).map((limit) => limit.join(": ")),
    (lines) => Object.fromEntries(lines.map((line) => parts(line, ":")).map(([name, most]) => [name, Number(most)]))],
  never_together: ["Never together", "pattern:striped + pattern:dotted",
    (pairs) => pairs.map((pair) => pair.join(" + ")), (lines) => lines.map((line) => parts(line, " + "))],
  same: ["The same as the page's article", "brand", ...plain],
  different: ["Different from it", "slot", ...plain],
  price_ratio: ["Times its price", "0.5 to 2", (ratio) => [ratio.join(" to ")], ([line]) => parts(line, "to").map(Number)],
  when: ["On some pages, only show", "on_sale:false => -on_sale:true",
    (rules) => rules.map((rule) => [rule.article, ...rule.filter].join(" => ")),
    (lines) => lines.map((line) => parts(line, "=>")).map(([article, ...filter]) => ({ article, filter }))],
  attributes: ["Attributes in its replies", "price", ...plain],
};
const FLAGS = { exclude_purchased: "Leave out what they have bought", public: "Browsers may ask for it" };

// What the form has no control for, such as `size`, stays as it was.
function form(draft, onChange) {
  function set(name, value) {
    if (value) draft[name] = value;
    else delete draft[name];
    onChange();
  }
  const rule = ([name, [label, placeholder, write, read]]) => field(label, h("textarea", {
    placeholder, rows: 1, spellcheck: false, value: draft[name] ? write(draft[name]).join("\n") : "",
    oninput({ target }) {
      const lines = parts(target.value, "\n").filter(Boolean);
      set(name, lines.length && read(lines));
    },
  }));
  const flag = ([name, label]) => h("label", {}, h("input", { type: "checkbox", checked: draft[name], onchange: ({ target }) => set(name, target.checked) }), ` ${label}`);
  return h("div", { className: "fields" },
    field("Kind", choice("Kind", KINDS, draft.kind, (kind) => set("kind", kind))),
    field("Length", h("input", { type: "number", min: 1, value: draft.k ?? "", placeholder: "usual", oninput: ({ target }) => set("k", Number(target.value)) })),
    field("If it runs short", choice("If it runs short", KINDS.filter((kind) => kind !== "outfit"), draft.fallback, (kind) => set("fallback", kind), "leave it short")),
    note("Write one rule on each line."), Object.entries(RULES).map(rule), Object.entries(FLAGS).map(flag));
}

function editor(name, versions, customer) {
  const draft = structuredClone(versions.findLast((version) => version.definition)?.definition ?? { kind: "recommendations" });
  const [preview, unsaved] = [h("div", {}), h("b", { className: "mark rule", hidden: versions.length > 0 }, "Not saved")];
  const who = { article_id: "", customer_id: customer ?? "", visitor_id: "" };
  let timer;
  function refresh() {
    clearTimeout(timer);
    timer = setTimeout(() => {
      const body = { placement: draft, ...Object.fromEntries(Object.entries(who).filter(([, value]) => value)) };
      if (draft.kind === "basket" && who.article_id) body.article_id = parts(who.article_id, ",");
      preview.replaceChildren(panel("Preview", { path: "/v1/preview", body }, (reply) => reply.outfits.length ? looks(reply) : cards(reply.items)));
    }, 250);
  }
  const boxes = Object.entries({ article_id: "Article", customer_id: "Customer", visitor_id: "Visitor" }).map(([key, label]) =>
    field(label, h("input", { value: who[key], oninput: ({ target }) => { who[key] = target.value.trim(); refresh(); } })));
  ask({ path: "/v1/articles?k=1" }).then(({ items }) => (boxes[0].querySelector("input").value = who.article_id ||= items[0].article_id)).finally(refresh);
  const row = ({ version, at, by, definition }) => [String(version), `${day(at)} ${at.slice(11, 16)} UTC`, by,
    !definition ? "deleted" : version === versions.length ? "live" : action("Revert to this", () => ({ path: `${path(name)}/revert?version=${version}`, method: "POST" }))];
  return h("div", { className: "beside" },
    h("section", {}, h("div", {}, h("h2", {}, name), unsaved),
      form(draft, () => { unsaved.hidden = false; refresh(); }),
      h("p", { className: "bar" }, action("Save", () => ({ path: path(name), method: "PUT", body: draft })),
        versions.at(-1)?.definition && action("Delete", () => confirm(`Delete ${name}?`) && { path: path(name), method: "DELETE" }, () => go("placements")))),
    h("div", {}, h("div", { className: "bar who" }, boxes), preview,
      versions.length && h("section", {}, h("div", {}, h("h2", {}, "Versions")), table(["Version", "Saved", "By", ""], versions.map(row).reverse()))));
}

export function placements({ name, customer }) {
  if (name) {
    const page = h("div", {}, note("Loading…"));
    ask({ path: `${path(name)}/versions` })
      .catch((error) => error.message.startsWith("There is no placement") ? [] : Promise.reject(error))
      .then((versions) => editor(name, versions, customer), (error) => problem(error.message))
      .then((drawn) => { page.replaceChildren(drawn); dispatchEvent(new Event("drawn")); });
    return [page];
  }
  const box = h("input", { placeholder: "product-page", ariaLabel: "Name of a new placement", required: true, pattern: "[A-Za-z0-9][\\w.\\-]{0,63}", title: "Letters, digits and _.-" });
  const row = ({ name, latest, problems }) => [link("placements", { name }, name), latest.definition.kind, `${day(latest.at)}, ${latest.by}`, problems.map(problem)];
  return [h("form", { className: "bar", onsubmit: (event) => { event.preventDefault(); go("placements", { name: box.value }); } }, box, h("button", {}, "New placement")),
    panel("Placements", { path: "/v1/placements" }, (all) => all.length ? table(["Name", "Kind", "Last changed", ""], all.map(row)) : note("A placement is a named list with its rules. There are none yet."))];
}
