// What the page knows besides the server's data: where it is, who looks at it, and what is typed.

import { withQuery } from "./api.js";

export const page = {
  session: null,
  route: null,
  visit: {}, // a view's own notes; they last until the person goes to another page
  dialog: null,
  draw() {},
  async refresh() {},
};

const ROLES = ["look", "steer", "approve", "owner"];

/** Whether the viewer's role is at least this one. The server checks it again. */
export const may = (role) => ROLES.indexOf(page.session?.role) >= ROLES.indexOf(role);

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

export function show(changes) {
  Object.assign(page, changes);
  page.draw();
}

export function note(changes) {
  Object.assign(page.visit, changes);
  page.draw();
}
