import { action, choice, day, field, go, h, link, note, number, panel, percent, table } from "./parts.js";
import { ask, segment } from "./server.js";

const path = (name) => `/v1/experiments/${segment(name)}`;
const MEASURES = {
  revenue: ["Revenue per shopper", "revenue_per_shopper", (value) => number(value, 2)],
  conversion: ["Share who bought", "conversion", percent],
  click_through: ["Share who clicked", "click_through", percent],
};
const EXTERNAL = "your present recommender";

// Each arm's mean as a dot, and its interval as a line, on one scale from zero.
function chart(arms, [title, name, shown]) {
  const top = Math.max(...Object.values(arms).flatMap((arm) => [arm[name].mean, arm[name].interval?.[1] ?? 0])) * 1.05 || 1;
  function span(className, low, high = low) {
    const element = h("i", { className });
    Object.assign(element.style, { left: `${100 * Math.max(low, 0) / top}%`, width: `${100 * (high - Math.max(low, 0)) / top}%` });
    return element;
  }
  const row = ([arm, { [name]: { mean, interval } }]) => [h("b", {}, arm),
    h("div", { className: "track" }, interval && span("interval", ...interval), span("dot", mean)),
    h("small", {}, shown(mean), interval && ` (${interval.map((end) => shown(end)).join(" to ")})`)];
  return h("figure", {}, h("figcaption", {}, title), h("div", { className: "chart" }, Object.entries(arms).map(row)));
}

function results({ arms, goal, control, winner, verdict }) {
  const gain = (arm, name) => name === control ? "control" : arm.gain ? `${arm.gain.mean > 0 ? "+" : ""}${percent(arm.gain.mean)}` : "";
  const row = ([name, arm]) => [name, ...[arm.shoppers, arm.lists, arm.clicks, arm.orders].map((count) => number(count)), number(arm.revenue, 2), gain(arm, name)];
  return [h("p", { className: winner ? "verdict good" : "verdict" }, verdict),
    [goal, ...Object.keys(MEASURES).filter((other) => other !== goal)].map((name) => chart(arms, MEASURES[name])),
    note("A dot is the mean over the shoppers assigned. A line is its 95% interval, which holds however often you look."),
    table(["Arm", "Shoppers", "Lists", "Clicks", "Orders", "Revenue", "Gain"], Object.entries(arms).map(row))];
}

function design(name, experiment) {
  const shows = (arm) => arm.external ? EXTERNAL : [arm.placement ?? experiment.placement, arm.release].filter(Boolean).join(", on release ");
  const stop = () => confirm(`Stop ${name}? Everyone then gets ${experiment.placement}.`) && { path: path(name), method: "PUT", body: { ...experiment, stopped: true } };
  return [table(["Arm", "Share", "Shows"], Object.entries(experiment.arms).map(([label, arm]) => [label, percent(arm.share, 0), shows(arm)])),
    h("p", {}, experiment.stopped ? "It has stopped." : action("Stop", stop))];
}

function starter(placements, releases) {
  if (!placements.length) return note("An experiment runs on a placement. ", link("placements", {}, "Make one first."));
  const names = placements.map(({ name }) => name);
  const rivals = new Map([[EXTERNAL, { external: true }], ...names.map((placement) => [`placement ${placement}`, { placement }]),
    ...releases.filter((info) => info.servable).map(({ name }) => [`release ${name}`, { release: name }])]);
  const [name, share] = [h("input", { required: true }), h("input", { type: "number", min: 1, max: 99, value: 50, required: true })];
  const [placement, rival, goal] = [choice("On placement", names), choice("Against", [...rivals.keys()]), choice("Goal", Object.keys(MEASURES))];
  const start = () => name.reportValidity() && share.reportValidity() && { path: path(name.value), method: "PUT", body: {
    placement: placement.value, goal: goal.value, arms: { a: { share: (100 - share.value) / 100 }, b: { share: share.value / 100, ...rivals.get(rival.value) } } } };
  return h("div", { className: "fields" }, field("Name", name), field("On placement", placement), field("Against", rival),
    field("Percent of shoppers who get that", share), field("Goal", goal), action("Start", start, () => go("experiments", { name: name.value })));
}

export function experiments({ name }) {
  if (name) {
    return [h("div", { className: "beside" }, panel(name, { path: path(name) }, (found) => design(name, found)), panel("Results", { path: `${path(name)}/results` }, results))];
  }
  const form = h("div", {});
  Promise.all([ask({ path: "/v1/placements" }), ask({ path: "/v1/releases" }).catch(() => [])]).then((found) => form.append(starter(...found)), () => {});
  const row = ({ name, latest }) => [link("experiments", { name }, name), latest.definition.placement, `${latest.definition.stopped ? "stopped" : "started"} on ${day(latest.at)}`];
  return [h("div", { className: "beside" }, h("section", {}, h("div", {}, h("h2", {}, "New experiment")), form),
    panel("Experiments", { path: "/v1/experiments" }, (all) => all.length ? table(["Name", "Placement", ""], all.map(row)) : note("There are none yet.")))];
}
