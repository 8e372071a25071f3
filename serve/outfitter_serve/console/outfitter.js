// <outfitter-list placement="product-page" key="PUBLIC KEY" article-id="42" link="/products/{id}"></outfitter-list>
(() => {
  const SERVER = new URL(".", document.currentScript.src);
  const STORED = "outfitter-visitor";
  const STYLE = `
    :host { display: block; }
    :host([hidden]) { display: none; }
    ul { display: grid; grid-template-columns: repeat(auto-fill, minmax(9rem, 1fr)); gap: 1rem; margin: 0; padding: 0; }
    li { list-style: none; }
    a { color: inherit; text-decoration: none; }
    img { width: 100%; aspect-ratio: 3 / 4; object-fit: contain; }
    span { display: block; }`;
  // crypto.randomUUID is missing from pages that are not served over HTTPS.
  const randomId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
  const viewed = new Set();

  function element(tag, part, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties, { part });
    made.append(...children);
    return made;
  }

  class OutfitterList extends HTMLElement {
    static observedAttributes = ["placement", "article-id", "size", "token", "consent", "visitor-id"];

    constructor() {
      super();
      this.attachShadow({ mode: "open" }).adoptedStyleSheets = [new CSSStyleSheet()];
      this.shadowRoot.adoptedStyleSheets[0].replaceSync(STYLE);
    }

    connectedCallback() {
      // Several attributes may change in one go, and only the last state is asked about.
      clearTimeout(this.timer);
      this.timer = setTimeout(() => this.load());
    }

    attributeChangedCallback(name, before) {
      if (name === "consent" && before !== null && !this.consents) localStorage.removeItem(STORED);
      if (this.isConnected) this.connectedCallback();
    }

    get consents() {
      return ["", "true"].includes(this.getAttribute("consent"));
    }

    get visitorId() {
      if (this.getAttribute("visitor-id") || !this.consents) return this.getAttribute("visitor-id") || null;
      try {
        if (!localStorage.getItem(STORED)) localStorage.setItem(STORED, randomId());
        return localStorage.getItem(STORED);
      } catch {
        return null; // The browser has storage turned off.
      }
    }

    words(name) {
      return (this.getAttribute(name) ?? "").split(",").filter(Boolean);
    }

    call(path, query, options = {}) {
      const headers = { Authorization: `Bearer ${this.getAttribute("key")}`, ...options.headers };
      if (this.getAttribute("token")) headers["X-Customer-Token"] = this.getAttribute("token");
      if (this.visitorId) query.push(["visitor_id", this.visitorId]);
      return fetch(new URL(`${path}?${new URLSearchParams(query)}`, SERVER), { ...options, headers });
    }

    // Also for the page to call, as list.report("add-to-cart", id). Without a shopper, nothing is sent.
    report(type, articleId) {
      if (!this.visitorId && !this.getAttribute("token")) return;
      const event = { event_id: randomId(), type, article_id: articleId, visitor_id: this.visitorId };
      const listed = this.reply?.external || this.reply?.items.some((item) => item.article_id === articleId);
      if (listed && type !== "view") event.request_id = this.reply.request_id;
      if (!event.visitor_id) event.customer_id = JSON.parse(claims(this.getAttribute("token"))).sub;
      const body = JSON.stringify({ events: [event] });
      const options = { method: "POST", body, keepalive: true, headers: { "Content-Type": "application/json" } };
      return this.call("v1/events", [], options).catch(() => {});
    }

    async load() {
      const turn = (this.turn = {});
      const articles = this.words("article-id");
      const view = `${this.visitorId} ${this.getAttribute("token")} ${articles}`;
      // Several lists on one page report its article once. A basket is not a view.
      if (articles.length === 1 && !this.hasAttribute("basket") && !viewed.has(view)) {
        viewed.add(view);
        await this.report("view", articles[0]);
      }
      const query = [...articles.map((id) => ["article_id", id]), ...this.words("size").map((size) => ["size", size])];
      let reply = null;
      try {
        const response = await this.call(`v1/placements/${encodeURIComponent(this.getAttribute("placement"))}/items`, query);
        if (response.ok) reply = await response.json();
        else console.warn("Outfitter:", (await response.json()).detail);
      } catch (error) {
        console.warn("Outfitter:", error);
      }
      if (turn !== this.turn) return;
      this.reply = reply;
      // The element's own content shows in an external arm, and when there is no answer.
      const tiles = reply && !reply.external && reply.items.map((item) => this.tile(item));
      this.shadowRoot.replaceChildren(tiles ? element("ul", "list", {}, ...tiles) : document.createElement("slot"));
      this.dispatchEvent(new CustomEvent("outfitter-shown", { detail: reply, bubbles: true }));
    }

    tile({ article_id: id, attributes, picture_url: src }) {
      const href = (this.getAttribute("link") ?? "#").replaceAll("{id}", encodeURIComponent(id));
      const lines = Object.entries(attributes ?? {}).map(([name, value]) => element("span", name, {}, String(value)));
      const picture = src ? [element("img", "picture", { src, alt: attributes?.prod_name ?? "", loading: "lazy" })] : [];
      const link = element("a", "link", { href }, ...picture, ...(src || lines.length ? lines : [id]));
      link.onclick = link.onauxclick = () => void this.report("click", id);
      return element("li", "tile", {}, link);
    }
  }

  function claims(token) {
    const text = atob(token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/"));
    return new TextDecoder().decode(Uint8Array.from(text, (character) => character.charCodeAt(0)));
  }

  customElements.define("outfitter-list", OutfitterList);
})();
