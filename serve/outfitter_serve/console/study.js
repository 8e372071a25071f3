// Lets a rater save a trial only once they have seen all of it and made a choice.
const form = document.getElementById("trial");
const save = document.getElementById("save");
const tops = [...form.querySelectorAll("[name=accepted]")];
const nothing = form.elements.nothing;
let seen = false;

function update() {
  save.disabled = !seen || !form.querySelector(":checked");
}

form.addEventListener("change", ({ target }) => {
  for (const other of target === nothing ? tops : [nothing]) other.checked = false;
  update();
});

// Back can restore the whole page from memory, with a trial that has been answered since.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

try {
  await Promise.all([...document.images].map((image) => image.decode()));
  seen = true;
  update();
} catch {
  document.getElementById("unseen").hidden = false;
}
