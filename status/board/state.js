// What the page knows besides the server's data: where it is, what is typed, and what is under way.

import { withQuery } from "./api.js";

export const page = {
  session: null,
  route: null,
  visit: {}, // a view's own notes; they last until the person goes to another page
  pending: new Set(),
  failures: new Map(),
  toast: "",
  dialog: null,
  draw() {},
  async refresh() {},
};

export function readRoute() {
  const [path, ...search] = location.hash.slice(1).split("?");
  const [view = "", id = "", tab = ""] = path.split("/").filter(Boolean);
  return { view, id, tab, path: path || "/", query: Object.fromEntries(new URLSearchParams(search.join("?"))) };
}

export const href = (path, query) => `#${withQuery(path, query)}`;
export const runHref = (id, tab, query) => href(`/runs/${id}${tab ? `/${tab}` : ""}`, query);

/** Filters live in the address, so that a link or a reload keeps them. */
export function setQuery(changes) {
  const { path, query } = readRoute();
  location.replace(href(path, { ...query, ...changes }));
}

/** A browser may refuse storage. What is kept then lasts as long as the page. */
function shelf(area) {
  const held = new Map();
  const attempt = (act) => {
    try {
      return act(window[area]);
    } catch {
      return null;
    }
  };
  return {
    get: (name) => (held.has(name) ? held.get(name) : attempt((store) => JSON.parse(store.getItem(name)))),
    set(name, value) {
      held.set(name, value);
      attempt((store) => (value == null ? store.removeItem(name) : store.setItem(name, JSON.stringify(value))));
    },
    drop(...names) {
      for (const name of names) this.set(name, null);
    },
  };
}

export const drafts = shelf("sessionStorage");
export const settings = shelf("localStorage");

/** Runs one action at a time under its name. `work` may return a line that says what happened. */
export async function act(name, work) {
  if (page.pending.has(name)) return;
  page.pending.add(name);
  page.failures.delete(name);
  page.draw();
  try {
    announce(await work());
  } catch (failure) {
    if (!failure.errors) throw failure;
    page.failures.set(name, failure);
  } finally {
    await page.refresh();
    page.pending.delete(name);
    page.draw();
  }
}

let toastTimer;

export function announce(text) {
  if (!text) return;
  page.toast = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => show({ toast: "" }), 4000);
  page.draw();
}

export function show(changes) {
  Object.assign(page, changes);
  page.draw();
}

export function note(changes) {
  Object.assign(page.visit, changes);
  page.draw();
}
