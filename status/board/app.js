// Loads the view that the address names, draws it, and keeps it up to date. A result is only ever drawn with
// the address that asked for it.
//
// A view has `load`, `render` and `title`. With `live`, it loads again at each change. With `asker`, the name
// of the button that sends its query, a failed load shows beside that button, and `render` gets no data.

import { forgetOutcomes, ignoreRepeats, setFailure } from "./action.js";
import { get } from "./api.js";
import { h, patch } from "./dom.js";
import { applyTheme, frame } from "./frame.js";
import { onKey } from "./keys.js";
import { empty, problem } from "./parts.js";
import { page, readRoute } from "./state.js";

const VIEWS = {
  "": "./views/board.js",
  runs: "./run/page.js",
  new: "./views/start.js",
  epics: "./views/epics.js",
  schedules: "./views/schedules.js",
  memory: "./views/memory.js",
  search: "./views/search.js",
  usage: "./views/usage.js",
  audit: "./views/audit.js",
};
const MISSING = { title: () => "Not found", load() {}, render: () => [h("h1", "Not found"), empty("The board has no such page.")] };
const NO_SCRIPT = { errors: [{ message: "this view could not be loaded", next_step: "check that `helmctl serve` is running, then reload" }] };
const IDLE_MS = 30_000;

let shown = null; // the view on the screen, its address and route, and the data that they gave
let failure = null;
let connected = true;
let stream = null;
let loading = null;
let stale = false;
let abandon = () => {};
const scrolled = new Map();

const placeOf = (route) => `${route.view}/${route.id}`;

const nothing = () => [h("h1", "Nothing to show"), page.session && location.hash.length > 2 && h("a.back", { href: "#/" }, "Back to the board")];

page.draw = () => {
  const title = shown?.view.title(shown.data);
  const body = shown ? shown.view.render(shown.data, shown.route) : failure && nothing();
  document.title = title ? `${title} · Helm` : "Helm";
  const content = h("div.view", { key: shown && placeOf(shown.route) }, body);
  patch(document.getElementById("app"), [frame({ connected, trouble: !shown?.view.asker && problem(failure), content })]);
};

/** Asks again once more if it is called while it asks, so a burst of changes costs two loads. */
page.refresh = () => {
  stale = true;
  loading ??= (async () => {
    try {
      while (stale) await load();
    } finally {
      loading = null;
    }
  })();
  return loading;
};

async function load() {
  stale = false;
  const [route, address] = [readRoute(), location.hash];
  const arriving = !page.route || placeOf(route) !== placeOf(page.route);
  const visit = arriving ? {} : page.visit;
  // A slow view, such as a first search, must not hold up the way to another.
  const outcome = await Promise.race([fetched(route, visit), new Promise((resolve) => (abandon = resolve))]);
  if (!outcome || address !== location.hash) return;
  document.body.classList.remove("loading");
  failure = outcome.failure;
  if (failure?.status === 401) page.session = null;
  if (arriving) leave(visit);
  if (address !== shown?.address) forgetOutcomes();
  page.route = route;
  const asker = page.session && outcome.view?.asker;
  if (asker) setFailure(asker, failure);
  if (asker || !failure) shown = { view: outcome.view, data: outcome.data, route, address };
  else if (address !== shown?.address || !page.session) shown = null; // after a failed update, what was there stays
  page.draw();
  if (arriving) scrollTo(0, scrolled.get(placeOf(route)) ?? 0);
  listen();
}

async function fetched(route, visit) {
  const module = Object.hasOwn(VIEWS, route.view) ? import(VIEWS[route.view]).catch(() => null) : MISSING;
  try {
    page.session ??= await get("session");
    const view = await module;
    return view ? { view, data: await view.load(route, visit) } : { failure: NO_SCRIPT };
  } catch (error) {
    if (!error.errors) throw error;
    return { view: await module, failure: error };
  }
}

function leave(visit) {
  if (page.route) {
    scrolled.set(placeOf(page.route), scrollY);
    document.querySelector("main").focus({ preventScroll: true });
  }
  shown = null;
  Object.assign(page, { visit, dialog: null });
}

function update() {
  if (failure ? failure.status !== 400 : shown?.view.live) page.refresh();
}

/** A hidden tab gives its connection up: a browser allows only six to one server. */
function listen() {
  const wanted = Boolean(page.session) && !document.hidden;
  if (stream && (!wanted || stream.readyState === EventSource.CLOSED)) {
    stream.close();
    stream = null;
  }
  if (stream || !wanted) return;
  stream = new EventSource("/api/events");
  stream.addEventListener("change", update);
  stream.addEventListener("access", () => {
    page.session = null; // the member has another role, or none
    page.refresh();
  });
  stream.onopen = () => setConnected(true);
  stream.onerror = () => {
    setConnected(false);
    if (stream.readyState === EventSource.CLOSED) setTimeout(page.refresh, 1000); // to learn why
  };
}

function setConnected(now) {
  connected = now;
  page.draw();
}

history.scrollRestoration = "manual";
addEventListener("hashchange", () => {
  document.body.classList.add("loading");
  abandon();
  page.refresh();
});
addEventListener("keydown", onKey);
for (const kind of ["click", "keydown"]) addEventListener(kind, ignoreRepeats, { capture: true });
document.addEventListener("visibilitychange", listen);
setInterval(update, IDLE_MS); // for "5 min ago", and a hidden tab's title
applyTheme();
page.draw();
page.refresh();
