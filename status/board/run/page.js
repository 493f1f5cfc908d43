// One run: its heading, what it asks, its timeline and its tabs.

import { button } from "../action.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { icon, meta, outside, statePill, time, unseen } from "../parts.js";
import { loaded } from "../results.js";
import { href, page, runHref, show } from "../state.js";
import { STAGES, baseName, clock, dollars, duration, standing } from "../words.js";
import { approvalView } from "./approval.js";
import { attention } from "./attention.js";
import { changes } from "./changes.js";
import { chosenFile, filesIn, shelf } from "./files.js";
import { overview } from "./overview.js";
import { send } from "./send.js";
import { particulars, sidebar } from "./sidebar.js";

const TABS = { approval: "Approval", overview: "Overview", changes: "Changes", artifacts: "Artifacts", logs: "Logs" };
const EVERY_EVENT = 100_000; // a search hit may be anywhere in the log

export const live = true;
export const title = ({ status }) => `${standing(status)[0]}: ${status.task ?? status.id}`;

export async function load({ id, tab, query }, visit) {
  const run = await get(`runs/${id}/detail`, { events: query.at ? EVERY_EVENT : query.events, from: visit.firstEvent });
  const { status } = run;
  visit.firstEvent = run.events[0]?.id; // so that the list only grows, and no line goes while it is read
  // The commit that an approval names stays the one that the person was first offered.
  if (run.actions.includes("approve")) visit.commit ??= status.head;
  // A run that becomes ready turns to its approval, unless the person is reading further down, or typing.
  const engaged = visit.arrived && (scrollY > 0 || document.activeElement.matches("textarea, input"));
  if (run.approval && !visit.offered && !engaged) visit.home = "approval";
  visit.offered = Boolean(run.approval);
  if (tab === "changes") {
    const version = [status.head, status.stage, status.state === "running" && run.events.at(-1)?.id];
    run.diff = await loaded(visit, `runs/${status.id}/diff`, version);
  }
  const file = chosenFile(run, tab, query.file, visit);
  if (file) {
    const path = file.name.split("/").map(encodeURIComponent).join("/");
    // The end of a long log would slide away under the reader, so it is loaded again only on request.
    const version = file.cut ? [query.again] : [file.at, file.size];
    run.file = await loaded(visit, `runs/${status.id}/files/${path}`, version).catch((failure) => ({ ...file, failure }));
  }
  return run;
}

const has = (run, tab) => Object.hasOwn(TABS, tab) && (tab !== "approval" || Boolean(run.approval));

export function render(run, route) {
  const tab = [route.tab, page.visit.home].find((each) => has(run, each)) ?? "overview";
  const content = { approval: approvalView, overview: summary, changes, artifacts: shelf, logs: shelf }[tab];
  return [top(run), attention(run, tab), tabs(run, tab), h("div.stack", { key: tab, mounted: reveal }, content(run, tab))];
}

function summary(run) {
  const left = h("div.stack", overview(run), h("div.panels", particulars(run)));
  return [timeline(run), h("div.split", { class: run.status.state === "running" && "working" }, left, h("div.stack", sidebar(run)))];
}

/** A link to another tab may be far from the tabs, and would then seem to do nothing. */
function reveal(content) {
  const { top } = content.getBoundingClientRect();
  if (page.visit.arrived && (top < 0 || top > innerHeight - 160)) content.previousSibling.scrollIntoView();
  page.visit.arrived = true;
}

function top({ status, actions, reverts }) {
  const control = (name, label, onclick) => actions.includes(name) && button(label, name, { onclick });
  const cancel = () => {
    const body = h("p", "It stops for good. Its work is kept on the branch ", h("code", status.branch), ".");
    const confirm = ["Cancel the run", () => send(status, "cancel", {}, "Cancelled.")];
    show({ dialog: { title: "Cancel this run?", body, confirm, dismiss: "Keep it" } });
  };
  const revert = () => {
    const body = h("p", "Helm opens a pull request that undoes it, and proves that. No model takes part, so nothing is spent. Nothing merges until you approve.");
    const open = (made) => {
      location.assign(runHref(made.id));
      return "Its revert has started.";
    };
    show({ dialog: { title: "Revert this change?", body, confirm: ["Prepare the revert", () => send(status, "revert", {}, open)], dismiss: "Keep it" } });
  };
  return h(
    "div.run-top",
    h("a.back", { href: href("/") }, icon("back"), "Board"),
    h("h1", status.task || status.branch),
    h("div.tools", control("pause", "Pause", () => send(status, "pause", {}, "Paused.")), control("cancel", "Cancel…", cancel), control("revert", "Revert…", revert)),
    meta(
      statePill(status),
      status.project && h("a", { href: href("/", { project: status.project }) }, baseName(status.project)),
      h("code", status.branch),
      `${dollars(status.cost_usd, status.cost_estimated)}${status.budget ? ` of ${dollars(status.budget.usd)}` : ""}`,
      status.updated_at && ["updated ", time(status.updated_at)],
      reverts && ["reverts ", h("a", { href: runHref(reverts) }, reverts)],
      outside(status.pr_url, ["Pull request", icon("out")]),
    ),
  );
}

function timeline({ stages, status }) {
  const tone = standing(status)[1];
  const step = ({ name, progress, visits, minutes, began_at }) => {
    const figures = [began_at && clock(began_at), minutes > 0 && duration(minutes * 60), visits > 1 && `${visits}×`].filter(Boolean);
    return h(
      "li",
      { key: name, class: progress === "here" ? `here ${tone}` : progress, "aria-current": progress === "here" && "step" },
      h("span.dot", progress === "done" && [icon("check"), unseen("Done:")], progress === "skipped" && icon("dash")),
      h("b", STAGES[name]),
      h("small", { skipped: "skipped", ahead: "" }[progress] ?? figures.join(" · ")),
    );
  };
  return h("ol.timeline", { "aria-label": "Stages" }, stages.map(step));
}

function tabs(run, chosen) {
  const link = ([tab, label]) => {
    const number = filesIn(run, tab).length;
    return h("a", { href: runHref(run.status.id, tab), "aria-current": tab === chosen && "page" }, label, number > 0 && h("span.count", number));
  };
  return h("nav.tabs", { "aria-label": "Parts of the run" }, Object.entries(TABS).filter(([tab]) => has(run, tab)).map(link));
}
