import { action, day, h, link, note, number, panel, percent, problem, table } from "./parts.js";
import { segment } from "./server.js";

const DAYS = 28;
const DAY_MS = 86_400_000;
const DOWN = {
  features: "The online store is down or behind, so lists are not personal.",
  index: "Milvus is down, so searches are slower.",
  search: "The search deployment is down, so outfits wait and complements are simpler.",
  writer: "The writer is down, so events and changes wait.",
};

function traffic(days) {
  const dates = Array.from({ length: DAYS }, (_, i) => new Date(Date.now() - (DAYS - 1 - i) * DAY_MS).toISOString().slice(0, 10));
  const byPlacement = Map.groupBy(days.filter((row) => row.day >= dates[0]), (row) => row.placement);
  if (!byPlacement.size) return note("No placement has been shown lately. ", link("placements", {}, "See the placements."));
  function row([name, rows]) {
    const sum = (figure) => rows.reduce((total, one) => total + one[figure], 0);
    const bar = (date) => {
      const lists = rows.find((one) => one.day === date)?.lists ?? 0;
      const element = h("i", { title: `${day(date)}: ${number(lists)} lists` });
      element.style.height = `${100 * lists / Math.max(...rows.map((one) => one.lists))}%`;
      return element;
    };
    return [link("placements", { name }, name), number(sum("lists")), percent(sum("clicks") / sum("lists")), number(sum("revenue"), 2), number(sum("orders")), h("div", { className: "bars" }, dates.map(bar))];
  }
  return table(["Placement", "Lists", "Clicks per list", "Revenue", "Orders", "Lists by day"], [...byPlacement].map(row));
}

function lastBuild(releases) {
  const [newest, live] = [releases[0], releases.find((info) => info.live)];
  const age = Math.max(Math.floor((Date.now() - new Date(live.predicts_from)) / DAY_MS), 0);
  const facts = `The live release was built on ${day(live.built)}. Its data ends before ${day(live.predicts_from)}, and is ${number(age)} day${age === 1 ? "" : "s"} old.`;
  return [age > live.horizon_days ? problem(facts) : h("p", {}, facts),
    !newest.live && h("p", {}, "The last build is not live. ", link("releases", {}, "See the releases.")),
    h("ul", { className: "note" }, newest.notes.map((text) => h("li", {}, text)))];
}

export function overview() {
  const health = ({ degraded }) => degraded.length ? degraded.map((name) => h("p", {}, DOWN[name])) : h("p", { className: "verdict good" }, "Everything is answering.");
  const broken = (all) => all.flatMap(({ name, problems }) => problems.map((text) => problem(`${name}, ${text}`)));
  return [panel(`The last ${DAYS} days`, { path: "/v1/placement-days" }, traffic),
    h("div", { className: "beside" },
      h("div", {}, panel("Health", { path: "/readyz" }, health),
        panel("Rules", { path: "/v1/placements" }, (all) => broken(all).length ? broken(all) : note("No placement has a broken rule."))),
      panel("Data and the last build", { path: "/v1/releases" }, lastBuild))];
}

export function releases() {
  const figures = (label, values, digits) => Object.keys(values).length && h("p", {}, label + Object.entries(values)
    .map(([name, value]) => `${name} ${number(value, digits)}`).join(", "));
  const change = (label, question, path) => action(label, () => confirm(question) && { path, method: "POST" });
  const release = (info) => h("div", { className: "release" },
    h("div", { className: "bar" }, h("h2", {}, info.name, info.live && " · live", info.servable && " · servable"),
      info.live ? change("Roll back", "Go back to the release that was live before?", "/v1/releases/rollback")
        : change("Promote", `Put ${info.name} live?`, `/v1/releases/${segment(info.name)}/promote`)),
    h("p", {}, `Predicts ${info.horizon_days} day(s) from ${day(info.predicts_from)}, with the ${info.personal_model} model.`),
    figures("Validation MAP@12: ", info.validation, 4), figures("CRAFT on held-out pairs: ", info.craft, 2), figures("Shop: ", info.counts, 0),
    info.notes.map((text) => note(text)));
  return [panel("Releases", { path: "/v1/releases" }, (all) => all.map(release))];
}
