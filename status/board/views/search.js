// Finds text in the person's sessions and in runs, and shows a window of one session.

import { act, button } from "../action.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { empty, facts, form, heading, icon, input, meta, panel, pill, time } from "../parts.js";
import { spotlight } from "../spotlight.js";
import { drafts, href, page, runHref, setQuery } from "../state.js";
import { STAGES, baseName, count, plural } from "../words.js";

const WINDOW = 20;
const LONGEST = 1500;
const SOURCES = { claude: "Claude Code", codex: "Codex", runs: "Run" };

export const asker = "search";
export const title = () => "Search";

export async function load({ query: { q, session, from, limit, run } }) {
  if (session) return { window: await get("transcript", { session, from, limit: WINDOW }) };
  return q?.trim() ? get("search", { q, limit }) : get("sessions", { run });
}

export function render(data, { query }) {
  const search = () =>
    act("search", async () => {
      location.assign(href("/search", { q: drafts.get("search") ?? query.q }));
      await page.refresh(); // so that the field never falls back to the last query
      drafts.drop("search");
    });
  const field = input("input", "search", { type: "search", initial: query.q, "aria-label": "Words to find", placeholder: 'Words, or "a phrase"', "data-slash": true });
  const found = data && (data.window ? transcript(data.window, query) : data.hits ? hits(data, query) : recent(data, query));
  return h("div.narrow", heading("Search"), form("form.inline", search, field, button("Search", "search", { style: "primary" })), found);
}

function marked(text, words) {
  const terms = words.match(/[\p{L}\p{N}]+/gu);
  return terms ? text.split(new RegExp(`(${terms.join("|")})`, "iu")).map((part, n) => (n % 2 ? h("mark", part) : part)) : text;
}

/** The page and the tab that hold the match. */
function placeOf({ session, message, run, place, at }, q) {
  if (session) return href("/search", { q, session, from: Math.max(1, message - 2), at: message });
  if (place === "task") return runHref(run, "overview", { find: q });
  if (place === "log") return runHref(run, "overview", { find: q, at });
  return runHref(run, "artifacts", { file: `artifacts/${place}`, find: q });
}

function hits({ hits, more }, { q }) {
  if (!hits.length) return empty(`Nothing matches “${q}”`, "One message must hold all the words. Try fewer of them.");
  const row = (hit) => {
    const link = h("a.excerpt", { href: placeOf(hit, q), "data-card": true }, marked(hit.excerpt, q));
    return h("li", h("div", link, meta(pill(SOURCES[hit.source]), hit.place, hit.run ?? baseName(hit.project), time(hit.at))));
  };
  const next = more && h("button", { onclick: () => setQuery({ limit: hits.length + 30 }) }, "Show more");
  return panel("Matches", h("span.muted", `${count(hits.length)}${more ? " and more" : ""} for “${q}”, newest first`), h("ul.rows", hits.map(row)), next);
}

function recent({ sessions, total }, { run }) {
  if (!total) return empty("No sessions yet", "Your Claude Code and Codex sessions on this machine show here, with those of runs.");
  return panel(run ? `Sessions of ${run}` : "Recent sessions", h("span.muted", `${count(total)} in all`), h("ul.rows", sessions.map(sessionRow)));
}

/** A run's session has no title, or the start of a brief for one. */
function nameOf({ id, title, run }) {
  const [brief, stage] = title.match(/^Helm stage: (\w+)/) ?? [];
  return run && (brief || !title) ? `${STAGES[stage] ?? "Work"} for ${run}` : title || id;
}

function sessionRow(session) {
  const link = h("a.excerpt", { href: href("/search", { session: session.id }), "data-card": true }, nameOf(session));
  const about = meta(pill(SOURCES[session.tool]), session.run ?? baseName(session.project), plural(session.messages, "message"), time(session.updated_at));
  return h("li", { key: session.id }, h("div", link, about));
}

function transcript({ session, messages, subagents }, query) {
  const first = messages[0]?.number ?? 1;
  const turn = (label, from) => h("a.button", { key: label, href: href("/search", { ...query, from }) }, label);
  return [
    h("a.back", { href: href("/search", { q: query.q }) }, icon("back"), query.q ? "Matches" : "Sessions"),
    panel(
      nameOf(session),
      h("span.muted", plural(session.messages, "message")),
      facts([
        ["Project", baseName(session.project)],
        ["Run", session.run && h("a", { href: runHref(session.run) }, session.run)],
        ["Resume", h("code", session.resume)],
      ]),
      h("ol.rows", messages.map((each) => message(each, query))),
      h("div.buttons", first > 1 && turn("Earlier", Math.max(1, first - WINDOW)), first + WINDOW <= session.messages && turn("Later", first + WINDOW)),
    ),
    subagents.length > 0 && panel("Subagents", null, h("ul.rows", subagents.map(sessionRow))),
  ];
}

function message({ number, role, at, text }, query) {
  const body = h("p.verbatim", marked(text, query.q ?? ""));
  const found = String(number) === query.at;
  const folded = text.length > LONGEST && !found && h("details", h("summary", `${text.slice(0, 160)}…`), body);
  const shown = folded || h("div", spotlight(found && query.q), body);
  return h("li", { key: number, class: found && "found" }, h("div", meta(h("b", role), `message ${number}`, time(at)), shown));
}
