// A new run: the task, then the packet that Helm drafts from it.

import { act, button } from "../action.js";
import { get, post } from "../api.js";
import { h } from "../dom.js";
import { choice, empty, facts, form, heading, input, labelled, panel, withCode } from "../parts.js";
import { isAbout } from "../results.js";
import { drafts, may, page, runHref } from "../state.js";
import { capital, dollars, spaced } from "../words.js";

const LISTS = ["success_criteria", "constraints"];
const LINES = { branch_name: "Branch", pr_target: "Merge into", test_command: "Test command", setup_command: "Set-up command" };
const BUDGET = { usd: "Budget in dollars", minutes: "Budget in minutes" };
const WAYS = ["merge", "approve_plan", "quick"];
const CHOSEN = [...Object.keys(LINES), ...Object.keys(BUDGET), ...WAYS];
const SHOWN = ["task", "project_dir", "budget", "draft", ...LISTS, ...CHOSEN];

const named = (field) => `new:${field}`;
const typed = (field) => drafts.get(named(field));

export const load = () => get("projects");
export const title = () => "New run";

export function render(projects) {
  if (!may("steer")) return [heading("New run"), empty("This link is read-only.", "Ask whoever runs `helmctl serve` to start it.")];
  const wish = { task: typed("task")?.trim() ?? "", project: typed("project") ?? projects[0] ?? "" };
  const drafted = typed("drafted")?.wish ? typed("drafted") : null;
  const current = drafted && isAbout(drafted.wish, wish);
  return h("div.narrow", heading("New run"), wishForm(projects, wish, drafted, current), current && review(drafted.packet));
}

/** Another project has other commands and branches. Criteria are the person's own words, so they are kept. */
function keep(wish, packet, before) {
  if (before?.wish.project !== wish.project) drafts.drop(...CHOSEN.map(named));
  if (before && !isAbout(before.wish, wish)) drafts.set(named("carried"), true);
  drafts.set(named("drafted"), { wish, packet });
}

function carried() {
  const reset = () => {
    drafts.drop(...["carried", "branch_name", ...LISTS].map(named));
    page.draw();
  };
  if (!typed("carried") || ![...LISTS, "branch_name"].some(typed)) return null;
  const text = "What you typed below was for the earlier task or project. Check that it still fits. ";
  return h("p.notice", { role: "alert" }, text, h("button.small", { type: "button", onclick: reset }, "Use the new draft's"));
}

function wishForm(projects, wish, drafted, current) {
  const { project } = wish;
  const draft = () => act("draft", async () => keep(wish, await post("drafts", wish), drafted));
  const fields = form(
    "form.stack",
    draft,
    labelled("Task", input("textarea", named("task"), { rows: 3, required: true, placeholder: "Reject email addresses without a domain" })),
    labelled("Project folder", input("input", named("project"), { initial: project, list: "projects", required: true, spellcheck: "false" }), "A git checkout on the machine where Helm runs."),
    h("datalist", { id: "projects" }, projects.map((path) => h("option", { value: path }))),
    drafted && !current && h("p.notice", `The ${drafted.wish.project === project ? "task" : "project"} has changed since the draft. Draft it again before you start it.`),
    h("div.buttons", button(drafted ? "Draft again" : "Draft the packet", "draft", { style: current ? "" : "primary" })),
  );
  return panel("What should change?", null, fields);
}

/** The draft, with what the person has typed over it. */
function edited({ draft, ...packet }) {
  const lines = (field) => typed(field)?.split("\n").filter((line) => line.trim()) ?? packet[field];
  const given = (field) => typed(field) ?? packet[field];
  const budget = Object.keys(BUDGET).filter(typed).map((field) => [field, Number(typed(field))]);
  const fields = {
    ...packet,
    ...Object.fromEntries(LISTS.map((field) => [field, lines(field)])),
    ...Object.fromEntries([...Object.keys(LINES), ...WAYS].map((field) => [field, given(field)])),
    budget: budget.length ? { ...packet.budget, ...Object.fromEntries(budget) } : packet.budget,
  };
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value != null && value !== ""));
}

function review(packet) {
  const { sources, notes, warnings, memory, pays, budget, allowed } = packet.draft;
  const remarks = [...warnings.map((text) => `Warning: ${text}`), ...notes, ...memory];
  const start = () =>
    act("start", async () => {
      const status = await post("runs", edited(packet));
      drafts.drop(...["task", "drafted", "carried", ...LISTS, ...CHOSEN].map(named));
      location.assign(runHref(status.id));
      return `Started ${status.id}.`;
    });
  const list = (field) => input("textarea", named(field), { rows: 2, initial: packet[field].join("\n") });
  const line = ([field, label]) => {
    const control = input("input.mono", named(field), { initial: packet[field] ?? "", required: field !== "setup_command", spellcheck: "false" });
    return labelled(label, control, typed(field) == null && sources[field]);
  };
  const amount = ([field, label]) => {
    const control = input("input", named(field), { type: "number", min: 0, max: allowed[field], step: "any", placeholder: budget[field] });
    const over = `That is over the policy's limit of ${allowed[field]}. Lower it, or raise \`limits.${field}\` and draft again.`;
    return h("div.field", { key: field }, labelled(label, control), Number(typed(field)) > allowed[field] && h("p.notice", { role: "alert" }, withCode(over)));
  };
  const others = Object.entries(packet).filter(([field]) => !SHOWN.includes(field));
  const fields = form(
    "form.stack",
    start,
    carried(),
    labelled("Success criteria", list("success_criteria"), "One on each line. The reviewer checks each of them."),
    labelled("Constraints", list("constraints"), "One on each line. A broken one blocks the merge."),
    h("div.pairs", Object.entries(LINES).map(line), Object.entries(BUDGET).map(amount)),
    authority(edited(packet), allowed),
    facts([["Paid by", pays], ...others.map(([field, value]) => [capital(spaced(field)), [value].flat().map((each) => h("p", h("code", typeof each === "string" ? each : JSON.stringify(each))))])]),
    remarks.length > 0 && h("ul.notes", remarks.map((text) => h("li", withCode(text)))),
    h("div.buttons", button("Start the run", "start", { style: "primary", cost: `Spends money, up to ${dollars(Math.min(Number(typed("usd")) || budget.usd, allowed.usd))}.` })),
  );
  return panel("The packet", h("span.muted", "Nothing is spent until you start it"), fields);
}

function authority({ merge, approve_plan, quick }, allowed) {
  // A quick run has no plan to show, so each of those two rules the other out.
  const choose = (field, value, rival) => () => {
    drafts.set(named(field), value);
    if (rival && value) drafts.set(named(rival), false);
    page.draw();
  };
  return h(
    "fieldset",
    h("legend", "How far it goes alone"),
    choice("merge", "Stop before the merge, for my approval", merge === "ask" || allowed.merge === "ask", choose("merge", "ask")),
    allowed.merge === "ask"
      ? h("small", may("approve") ? "The policy lets no run merge by itself." : "Your role cannot start a run that merges by itself.")
      : choice("merge", "Merge once proved and reviewed", merge !== "ask", choose("merge", "when_clean")),
    choice("plan", "Show me the plan before any code is written", Boolean(approve_plan), choose("approve_plan", !approve_plan, "quick"), "checkbox"),
    choice("quick", "It is small: go straight to the code, which costs less", Boolean(quick), choose("quick", !quick, "approve_plan"), "checkbox"),
  );
}
