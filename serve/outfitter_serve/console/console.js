// Everything from the server enters the page as text nodes or properties, never as markup.
const SLOTS = ["top", "bottom", "outerwear", "dress", "shoes", "bag", "accessory", "swimwear", "underwear", "nightwear"];
const main = document.querySelector("main");
const keyForm = document.querySelector("#key");
const pictures = new Map();
const trial = [];
let photo = null;

function h(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter(Boolean));
  return element;
}

const segment = encodeURIComponent;
const query = (values) => "?" + new URLSearchParams(Object.entries(values).filter(([, value]) => value));
const go = (view, values) => (location.hash = view + query(values));

async function call({ path, body, file }) {
  const headers = sessionStorage.key ? { Authorization: `Bearer ${sessionStorage.key}` } : {};
  const form = file && new FormData();
  form?.append("photo", file);
  if (body) headers["Content-Type"] = "application/json";
  const reply = await fetch(path, { method: body || file ? "POST" : "GET", headers, body: form || JSON.stringify(body) });
  if ([401, 403].includes(reply.status)) keyForm.hidden = false;
  if (!reply.ok) throw new Error((await reply.json()).detail);
  return reply;
}

function curl({ path, body, file }) {
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  return [
    `curl ${quoted(location.origin + path)}`,
    sessionStorage.key && '-H "Authorization: Bearer $OUTFITTER_KEY"',
    body && `--json ${quoted(JSON.stringify(body))}`,
    file && "-F photo=@photo.jpg",
  ].filter(Boolean).join(" ");
}

// A titled part of the page that shows the reply to one request.
function panel(title, request, draw, className = "") {
  const content = h("div", {}, h("p", { className: "note" }, "Loading…"));
  const line = h("pre", { hidden: true }, curl(request));
  const copy = h("button", { className: "quiet" }, "Copy as curl");
  copy.onclick = () => {
    line.hidden = false;
    navigator.clipboard?.writeText(line.textContent).catch(() => {});
  };
  call(request)
    .then((reply) => reply.json())
    .then((reply) => {
      const degraded = reply.degraded?.length && h("p", { className: "problem" }, `Degraded: ${reply.degraded.join(", ")}`);
      content.replaceChildren(h("div", {}, degraded, draw(reply)));
    })
    .catch((error) => content.replaceChildren(h("p", { className: "problem" }, error.message)));
  return h("section", { className }, h("div", {}, h("h2", {}, title), copy), line, content);
}

// Fetched rather than linked, because an <img> cannot send the key.
function picture(item) {
  if (!item.picture_url) return h("div", { className: "blank" });
  const url = item.picture_url;
  if (!pictures.has(url)) pictures.set(url, call({ path: url }).then((reply) => reply.blob()).then(URL.createObjectURL));
  const image = h("img", { alt: "" });
  pictures.get(url).then((source) => (image.src = source), () => pictures.delete(url));
  return image;
}

function cards(items, { reasons = true, buy = false, customer = "" } = {}) {
  if (!items.length) return h("p", { className: "note" }, "Nothing here.");
  const card = (item) => {
    const { prod_name, product_type_name } = item.attributes;
    const link = "#articles" + query({ id: item.article_id, customer });
    return h("div", { className: "card", title: `${item.article_id}: ${item.sources.join(", ")}` },
      h("a", { href: link }, picture(item), prod_name || product_type_name || item.article_id),
      reasons && h("small", {}, item.reason),
      buy && h("button", { onclick: () => { trial.push(item); show(); } }, "Buy"));
  };
  return h("div", { className: "cards" }, items.map(card));
}

function searchBar(placeholder, value, onSearch, ...controls) {
  const box = h("input", { type: "search", placeholder, ariaLabel: placeholder, value: value || "" });
  const onsubmit = (event) => { event.preventDefault(); onSearch(box.value.trim()); };
  return h("form", { className: "bar", onsubmit }, box, h("button", {}, "Search"), controls);
}

function slotChoice(label, chosen, onChoose) {
  const options = ["", ...SLOTS].map((slot) => h("option", { value: slot, selected: slot === (chosen || "") }, slot || label));
  return h("select", { ariaLabel: label, onchange: (event) => onChoose(event.target.value) }, options);
}

function usePhoto(file) {
  photo = file;
  if (location.hash.startsWith("#photo")) show();
  else go("photo", {});
}

function articleBar({ q, slot }) {
  const upload = h("input", { type: "file", accept: "image/*", onchange: (event) => usePhoto(event.target.files[0]) });
  return searchBar("Article name or id", q, (text) => go("articles", { q: text, slot }),
    slotChoice("Any slot", slot, (chosen) => go("articles", { q, slot: chosen })),
    h("label", { className: "button" }, "Choose or drop a photo", upload));
}

function articles({ id, q, slot, customer, partner }) {
  const catalogue = (values) => ({ path: "/v1/articles" + query(values) });
  if (!id) return [articleBar({ q, slot }), panel("Articles", catalogue({ q, slot }), (reply) => cards(reply.items, { reasons: false }))];
  const about = (route, values) => ({ path: `/v1/articles/${segment(id)}/${route}` + query({ details: true, ...values }) });
  const list = (reply) => cards(reply.items, { customer });
  const looks = (reply) => reply.outfits.length
    ? reply.outfits.map((look) => h("div", { className: "look" }, cards(look.items, { reasons: false })))
    : cards([]);
  const itself = (reply) => cards(reply.items.filter((item) => item.article_id === id), { reasons: false });
  return [articleBar({}), h("div", { className: "beside query" },
    h("div", {}, panel("Article", catalogue({ q: id }), itself), h("p", { className: "note" }, id),
      slotChoice("Usual partner", partner, (chosen) => go("articles", { id, customer, partner: chosen }))),
    h("div", {},
      panel(customer ? "Goes with it, for this customer" : "Goes with it", about("complements", { slot: partner, customer_id: customer }), list),
      panel("Whole outfits", about("outfit"), looks),
      panel("Look-alikes", about("similar"), list)))];
}

function photoView({ of }) {
  if (!photo) return articles({});
  const canvas = h("canvas", { className: "photo" });
  const outline = async ([left, top, right, bottom]) => {
    const bitmap = await createImageBitmap(photo);
    const pen = Object.assign(canvas, { width: bitmap.width, height: bitmap.height }).getContext("2d");
    pen.drawImage(bitmap, 0, 0);
    Object.assign(pen, { strokeStyle: "#b4491f", lineWidth: bitmap.width / 70 }).strokeRect(left, top, right - left, bottom - top);
  };
  const about = (route) => ({ path: `/v1/photos/${route}` + query({ details: true, of }), file: photo });
  const list = (reply) => { outline(reply.garment.box); return cards(reply.items); };
  return [articleBar({}), h("div", { className: "beside query" },
    h("section", {}, h("div", {}, h("h2", {}, "Your photo")), canvas, slotChoice("Any garment", of, (chosen) => go("photo", { of: chosen }))),
    h("div", {}, panel("Goes with it", about("complements"), list), panel("Look-alikes", about("similar"), list)))];
}

function customers({ id, q }) {
  const bar = searchBar("Customer id", id || q, (text) => go("customers", { q: text }));
  const link = (name) => h("a", { className: "button", href: "#customers" + query({ id: name }) }, name);
  const found = (ids) => h("div", { className: "ids" }, (ids.length || !q ? ids : [q]).map(link));
  if (!id) return [bar, panel("Customers", { path: "/v1/customers" + query({ q }) }, found)];
  const path = `/v1/customers/${segment(id)}`;
  return [bar, h("div", { className: "beside" },
    panel("History", { path: `${path}/history` }, (reply) => cards(reply.items.slice(0, 18), { customer: id }), "history"),
    panel("Recommended", { path: `${path}/recommendations?k=18&details=true` }, (reply) => cards(reply.items, { customer: id })))];
}

function trialView() {
  const body = { customers: [{ history: trial.map(({ article_id }) => ({ article_id })) }], k: 18, exclude_purchased: true, details: true };
  const reset = h("button", { className: "quiet", onclick: () => { trial.length = 0; show(); } }, "Start again");
  return [h("p", { className: "note" }, "Buy as an anonymous shopper and watch the list change. Nothing is recorded."),
    h("div", { className: "beside" },
      h("section", { className: "history" }, h("div", {}, h("h2", {}, "Bought"), reset), cards(trial.toReversed(), { reasons: false })),
      panel("Recommended", { path: "/v1/recommendations", body }, (reply) => cards(reply.results[0].items, { buy: true })))];
}

function releases() {
  const figures = (label, values, digits) => Object.keys(values).length && h("p", {}, label + Object.entries(values)
    .map(([name, value]) => `${name} ${value.toLocaleString("en", { maximumFractionDigits: digits })}`).join(", "));
  const release = (info) => h("div", { className: "release" },
    h("h2", {}, info.name, info.live && " · live", info.servable && " · servable"),
    h("p", {}, `Predicts ${info.horizon_days} day(s) from ${info.predicts_from}, with the ${info.personal_model} model.`),
    figures("Validation MAP@12: ", info.validation, 4), figures("CRAFT on held-out pairs: ", info.craft, 2), figures("Shop: ", info.counts, 0),
    info.notes.map((note) => h("p", { className: "note" }, note)));
  return [panel("Releases", { path: "/v1/releases" }, (all) => all.map(release))];
}

const VIEWS = new Map(Object.entries({ articles, photo: photoView, customers, trial: trialView, releases }));

function show() {
  const [name, search] = location.hash.slice(1).split("?");
  const view = VIEWS.has(name) ? name : "articles";
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${view}` ? "page" : null;
  main.replaceChildren(...VIEWS.get(view)(Object.fromEntries(new URLSearchParams(search))));
}

keyForm.onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.key = keyForm.querySelector("input").value;
  keyForm.hidden = true;
  show();
};
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  if (event.dataTransfer.files.length) usePhoto(event.dataTransfer.files[0]);
});
addEventListener("hashchange", () => { scrollTo(0, 0); show(); });
show();
