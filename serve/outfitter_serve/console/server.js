// Calling the server, with the key that this tab was given.
const KEY = "outfitter-key";
const keyForm = document.querySelector("#key");
const signOut = document.querySelector("#sign-out");
const key = () => sessionStorage.getItem(KEY);

export const segment = encodeURIComponent;

export function query(values) {
  const pairs = Object.entries(values).flatMap(([name, value]) => [value].flat().map((one) => [name, one]));
  const text = String(new URLSearchParams(pairs.filter(([, value]) => value)));
  return text && `?${text}`;
}

export async function call({ path, body, file, method = body || file ? "POST" : "GET" }) {
  const headers = key() ? { Authorization: `Bearer ${key()}` } : {};
  const form = file && new FormData();
  form?.append("photo", file);
  if (body) headers["Content-Type"] = "application/json";
  const reply = await fetch(path, { method, headers, body: form || JSON.stringify(body) }).catch(() => {
    throw new Error("The server is not answering. Check that it is running, and try again.");
  });
  if (reply.ok) return reply;
  let { detail } = await reply.json().catch(() => ({ detail: `The server answered ${reply.status}.` }));
  if (reply.status === 401) detail = key() ? "That key is wrong." : "This server needs an API key.";
  if ([401, 403].includes(reply.status)) keyForm.hidden = !(keyForm.firstElementChild.textContent = detail);
  throw new Error(detail);
}

export const ask = async (request) => (await call(request)).json();

export function curl({ path, body, file }) {
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  const line = [
    `curl ${quoted(location.origin + path)}`,
    key() && '-H "Authorization: Bearer $OUTFITTER_KEY"',
    body && `--json ${quoted(JSON.stringify(body))}`,
    file && `-F ${quoted(`photo=@"${file.name.replace(/["\\]/g, "\\$&")}"`)}`,
  ];
  const notes = [key() && "# Set OUTFITTER_KEY to your API key first.", file && "# Run it in the photo's folder."];
  return [...notes, line.filter(Boolean).join(" ")].filter(Boolean).join("\n");
}

export function onKeyChange(redraw) {
  const box = keyForm.querySelector("input");
  keyForm.onsubmit = (event) => {
    event.preventDefault();
    // A header can hold nothing else, and a pasted key often brings spaces with it.
    sessionStorage.setItem(KEY, box.value.replace(/[^!-~]/g, ""));
    [box.value, keyForm.hidden, signOut.hidden] = ["", true, false];
    redraw();
  };
  signOut.onclick = () => {
    sessionStorage.removeItem(KEY);
    location.reload();
  };
  signOut.hidden = !key();
}
