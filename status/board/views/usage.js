// What was spent, and how much room each account has left.

import { nextStep } from "../action.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { bars, empty, heading, meta, meter, panel, picker, pill, problem, projectPicker, tile, time, unseen } from "../parts.js";
import { STAGES, capital, count, dollars, duration, plural, projectName, sentence, spaced } from "../words.js";

const PERIODS = ["7", "30", "90"];
const MOST_BARS = 9;
const COMPACT = new Intl.NumberFormat("en", { notation: "compact" });

export const title = () => "Usage";

/** The days are the server's. Where they are not also the viewer's, it says so. */
function zoneNote(minutes) {
  if (minutes === -new Date().getTimezoneOffset()) return null;
  const size = Math.abs(minutes);
  const offset = minutes ? `${minutes < 0 ? "-" : "+"}${Math.floor(size / 60)}:${String(size % 60).padStart(2, "0")}` : "";
  return h("span.muted", `In the server's time, UTC${offset}`);
}

export async function load({ query }) {
  const period = PERIODS.includes(query.days) ? query.days : "30";
  const [usage, projects, accounts] = await Promise.all([
    get("usage", { project: query.project, days: period }),
    get("projects"),
    get("accounts").catch((failure) => failure), // a fault in the policy must not hide the spending
  ]);
  return { usage, projects, accounts, period };
}

export function render({ usage, projects, accounts, period }, { query }) {
  const names = { project: (name) => projectName(name, projects), stage: (name) => STAGES[name] ?? name, model: (name) => name };
  const charts = [
    totals(usage),
    panel("By day", zoneNote(usage.utc_offset_minutes), columns(usage.days, usage.by.day)),
    h("div.panels", Object.entries(names).map(([by, name]) => breakdown(by, usage.by[by], name))),
  ];
  return [
    heading("Usage", projectPicker(projects, query.project), picker("Period", "days", period, PERIODS.map((n) => [n, `Last ${n} days`]))),
    h(
      "div.stack",
      usage.total.runs ? charts : empty("Nothing was spent in this period", "Each run's tokens, dollars and minutes show here as it works."),
      panel("Accounts", h("span.muted", "As their last sessions reported"), accounts.errors ? problem(accounts) : h("ul.rows", accounts.map(account))),
    ),
  ];
}

function totals({ total, pull_requests: pulls }) {
  const tokens = total.input_tokens + total.output_tokens + total.cache_read_tokens + total.cache_write_tokens;
  return h(
    "dl.tiles",
    tile("Spent", dollars(total.cost_usd, total.estimated), `on ${plural(total.runs, "run")}`),
    tile("For each merge", pulls.merged ? dollars(pulls.usd_each) : "–", `${count(pulls.merged)} merged; unmerged work counts too`),
    tile("Tokens", COMPACT.format(tokens), `${COMPACT.format(total.cache_read_tokens)} read from the cache`),
    tile("At work", duration(total.minutes * 60), "waiting does not count"),
  );
}

function columns(days, rows) {
  const spent = new Map(rows.map((row) => [row.name, row.cost_usd]));
  const most = Math.max(0.01, ...spent.values());
  const label = (date) => new Date(date).toLocaleDateString([], { day: "numeric", month: "short", timeZone: "UTC" });
  const column = (date) => {
    const usd = spent.get(date) ?? 0;
    const text = `${label(date)}: ${dollars(usd)}`;
    return h("li", { title: text, vars: { share: usd / most } }, unseen(text));
  };
  const axis = (selector, marks) => h(selector, { "aria-hidden": "true" }, marks.map((mark) => h("span", mark)));
  return h(
    "div.chart",
    axis("div.amounts", [dollars(most), dollars(most / 2), "$0"]),
    h("ol", days.map(column)),
    axis("div.days", [days[0], days[days.length >> 1], days.at(-1)].map(label)),
  );
}

function breakdown(by, rows, name) {
  const paid = rows.filter((row) => row.cost_usd > 0);
  const rest = paid.slice(MOST_BARS).reduce((sum, row) => sum + row.cost_usd, 0);
  const listed = paid.slice(0, MOST_BARS).map((row) => [name(row.name), row.cost_usd, dollars(row.cost_usd, row.estimated)]);
  if (rest) listed.push([`${paid.length - MOST_BARS} others`, rest, dollars(rest)]);
  return panel(`By ${by}`, null, listed.length ? bars(listed) : h("p.muted", "No cost was reported."));
}

function account(report) {
  const room = ({ window, percent, resets_at }) =>
    h(
      "div.headroom",
      meta(h("b", `${percent}% left`), `${window.replaceAll("_", "-")} window`, resets_at && ["resets ", time(resets_at)]),
      meter(percent / 100, percent < 15 ? "bad" : percent < 40 ? "ask" : "good"),
    );
  return h(
    "li",
    h(
      "div",
      h("p", h("b", report.route ?? report.account), " ", pill(capital(spaced(report.state)), report.blocker ? "bad" : "good")),
      meta(report.model, `paid by ${report.payer}`, report.wake_at && ["back ", time(report.wake_at)]),
      report.blocker && [h("p", sentence(report.blocker.message)), nextStep(report.blocker.next_step)],
      report.headroom.length ? report.headroom.map(room) : h("p.muted", "It has reported no usage window. A subscription does, and an API key has none."),
    ),
  );
}
