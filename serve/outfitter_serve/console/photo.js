import { articleBar } from "./articles.js";
import { AUDIENCES, address, cards, choice, field, go, h, note, panel, redraw } from "./parts.js";
import { query } from "./server.js";

// Those that the parser can find on a person.
const GARMENTS = ["top", "bottom", "outerwear", "dress"];
let chosen = null;

export function usePhoto(file) {
  chosen = file;
  if (location.hash === address("photo")) redraw();
  else go("photo");
}

export function photo({ of, audience, customer }) {
  if (!chosen) return [articleBar(), note("Choose a photo of a garment, or of someone wearing one.")];
  const canvas = h("canvas", { className: "photo", role: "img", ariaLabel: "Your photo" });
  const guess = note();
  const drawn = createImageBitmap(chosen).then((bitmap) => {
    const pen = Object.assign(canvas, { width: bitmap.width, height: bitmap.height }).getContext("2d");
    pen.drawImage(bitmap, 0, 0);
    return Object.assign(pen, { strokeStyle: "#b4491f", lineWidth: bitmap.width / 70 });
  }, () => void (canvas.hidden = true));
  function list({ items, garment }) {
    const [left, top, right, bottom] = garment.box;
    drawn.then((pen) => pen?.strokeRect(left, top, right - left, bottom - top));
    guess.textContent = `Taken as: ${garment.slot ?? "no garment"}, ${garment.audience}.`;
    return cards(items);
  }
  const about = (route) => ({ path: `/v1/photos/${route}` + query({ details: true, of, audience, customer_id: customer }), file: chosen });
  return [articleBar(), h("div", { className: "beside query" },
    h("section", {}, h("div", {}, h("h2", {}, "Your photo")), h("div", { className: "subject" }, canvas, h("div", { className: "fields" }, guess,
      field("Garment", choice("Garment", GARMENTS, of, (value) => go("photo", { of: value, audience }), "as guessed")),
      field("Audience", choice("Audience", AUDIENCES, audience, (value) => go("photo", { of, audience: value }), "as guessed"))))),
    h("div", {}, panel("Goes with it", about("complements"), list), panel("Look-alikes", about("similar"), list)))];
}
