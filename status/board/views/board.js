// The front page: the totals, and four lanes of runs.

import { get } from "../api.js";
import { h } from "../dom.js";
import { empty, heading, icon, meta, picker, projectPicker, statePill, tile, time, withTasks } from "../parts.js";
import { href, may, page, readRoute, runHref, setQuery } from "../state.js";
import { STAGES, count, dollars, plural, projectName, reason, relative, short, standing } from "../words.js";

const LANES = {
  needs_you: ["Needs you", "Nothing needs you."],
  working: ["Working", "Nothing is at work."],
  waiting: ["Waiting", "Nothing waits for a slot, a limit or checks."],
  done: ["Done", "Nothing has ended yet."],
};
const PERIODS = { "12h": "12 hours", "24h": "24 hours", "3d": "3 days", "7d": "7 days", "30d": "30 days" };
const CALLS = { question: "Answer", colleague_question: "Answer", plan: "Read the plan", disputed: "Decide" };
const MORE = 24;

export const live = true;
export const load = ({ query }) => get("board", query);
export const title = ({ lanes }) => (lanes.needs_you.total ? `(${lanes.needs_you.total}) Board` : "Board");

export function render(data, { query }) {
  if (!data.projects.length) return [heading("Board"), welcome()];
  const since = query.since ?? "24h";
  const periods = Object.entries({ [since]: since, ...PERIODS }).sort(([a], [b]) => rank(a) - rank(b));
  return [
    heading(
      "Board",
      filter(),
      projectPicker(data.projects, query.project),
      picker("Period of the totals", "since", since, periods.map(([value, text]) => [value, `Last ${text}`])),
    ),
    filtered(data, query),
    totals(data, PERIODS[since] ? `in the last ${PERIODS[since]}` : `since ${since}`, isFiltered(query)),
    h("div.lanes", { class: data.lanes.needs_you.total > 2 && "crowded" }, Object.keys(LANES).map((name) => lane(name, data, query))),
  ];
}

const isFiltered = ({ q, project }) => Boolean(q?.trim() || project);
const rank = (period) => Object.keys(PERIODS).indexOf(period);

function welcome() {
  const how = !may("steer")
    ? "They show here as soon as one starts."
    : "Start one with New run, ask Claude Code for a change, or use `helmctl run packet.yaml`.";
  return empty("No runs yet", how, "`helmctl demo --web` shows a board of scripted runs, for free.");
}

function filtered({ hidden_asks: hidden, projects }, query) {
  if (!isFiltered(query)) return null;
  const by = [query.q?.trim() && `with “${query.q.trim()}”`, query.project && `in ${projectName(query.project, projects)}`];
  return h(
    "p.filtered",
    { class: hidden > 0 && "notice" },
    `Filtered: only runs ${by.filter(Boolean).join(" ")} are shown and counted. `,
    hidden > 0 && h("b", `${plural(hidden, "other run needs", "other runs need")} you. `),
    h("a", { href: href("/", { since: query.since }) }, "Show all"),
  );
}

/** While the person types, the address lags behind the field. */
function filter() {
  const oninput = (event) => {
    page.visit.words = event.target.value;
    setQuery({ q: event.target.value });
  };
  const onblur = () => delete page.visit.words;
  const value = page.visit.words ?? readRoute().query.q ?? "";
  return h("input", { type: "search", placeholder: "Filter", "aria-label": "Filter runs", "data-slash": true, value, oninput, onblur });
}

function totals({ lanes, totals }, period, narrowed) {
  const asks = lanes.needs_you;
  const oldest = asks.runs.length === asks.total && asks.runs.map((run) => run.updated_at).sort()[0];
  const remark = oldest ? `the first stopped ${relative(oldest)}` : asks.total ? "see below" : narrowed ? "among these runs" : "all clear";
  return h(
    "dl.tiles.three",
    tile("Needs you", count(asks.total), remark, asks.total ? "ask" : ""),
    tile("Merged", count(totals.merged), period, totals.merged ? "good" : ""),
    tile("Spent", dollars(totals.cost_usd, totals.cost_estimated), `${period}, on ${plural(totals.runs, "run")}`),
  );
}

function lane(name, { lanes, projects }, query) {
  const [label, nothing] = LANES[name];
  const { runs, total } = lanes[name];
  const more = () => setQuery({ [name]: runs.length + MORE });
  return h(
    "section.lane",
    { key: name, class: name, "aria-label": label },
    h("h2", label, h("span.count", count(total))),
    runs.length ? h("ul", runs.map((run) => card(run, projects))) : h("p.vacant", isFiltered(query) ? "None among these runs." : nothing),
    total > runs.length && h("button", { onclick: more }, `Show more (${count(total - runs.length)})`),
  );
}

function card(run, projects) {
  const call = callOf(run);
  return h(
    "li.card",
    { key: run.id, class: standing(run)[1] },
    h("div.top", statePill(run), time(run.updated_at)),
    h("h3", h("a", { href: runHref(run.id), "data-card": true }, run.task || run.branch)),
    gist(run),
    h(
      "div.foot",
      meta(projectName(run.project, projects), dollars(run.cost_usd, run.cost_estimated), run.fleet && "fleet"),
      call && h("span.call", call, icon("arrow")),
    ),
  );
}

function callOf({ state, escalation, blockers }) {
  const mergesByItself = state === "ready" && blockers.length > 0 && blockers.every((blocker) => blocker.code === "below");
  if (mergesByItself || !may("steer")) return null;
  if (state === "escalated") return Object.hasOwn(CALLS, escalation?.code) ? CALLS[escalation.code] : "Look";
  return { ready: "Review", paused: "Resume", interrupted: "Resume" }[state];
}

function gist(run) {
  if (run.state === "running") return [progress(run.stage), h("p.doing", h("b", STAGES[run.stage]), " ", run.doing)];
  const lines = {
    merged: `Into ${run.target} as \`${short(run.merged_commit)}\`${run.unproved ? ", unproved" : ""}`,
    unchanged: "There was nothing to do.",
    cancelled: `Stopped in ${run.stage}.`,
    paused: `Paused in ${run.stage}.`,
    interrupted: `Its supervisor died in ${run.stage}. Nothing is lost.`,
  };
  const text = run.state === "ready" ? readiness(run) : lines[run.state] ?? reason(run);
  return [text && h("p.gist", withTasks(text, run.earlier_tasks, (_, task) => `“${task}”`)), run.wake_at && h("p.doing", `Goes on ${relative(run.wake_at)}`)];
}

function readiness({ unproved, verdict, blockers }) {
  const judged = unproved ? (verdict ? "Unproved, but reviewed." : "Unproved.") : verdict ? "Proved and reviewed." : "Proved.";
  const other = blockers.find((blocker) => blocker.code !== "needs_approval");
  return other ? `${judged} But ${other.message.replace(/\.?$/, ".")}` : judged;
}

function progress(stage) {
  const names = Object.keys(STAGES);
  const at = names.indexOf(stage);
  return h("div.progress", { "aria-hidden": "true" }, names.map((_, n) => h("i", { class: n < at ? "done" : n === at ? "here" : "" })));
}
