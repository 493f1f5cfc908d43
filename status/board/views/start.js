// A new run: the task, then the packet that Helm drafts from it.

import { get, post } from "../api.js";
import { h } from "../dom.js";
import { button, choice, empty, facts, form, heading, input, labelled, panel, problem, withCode } from "../parts.js";
import { act, drafts, page, runHref } from "../state.js";

const LISTS = ["success_criteria", "constraints"];
const LINES = { branch_name: "Branch", pr_target: "Merge into", test_command: "Test command", setup_command: "Set-up command" };
const BUDGET = { usd: "Budget in dollars", minutes: "Budget in minutes" };
const CHOSEN = [...Object.keys(LINES), ...Object.keys(BUDGET), "merge", "approve_plan"];
const SHOWN = ["task", "project_dir", "budget", "draft", ...LISTS, ...CHOSEN];

const named = (field) => `new:${field}`;
const typed = (field) => drafts.get(named(field));

export const load = () => get("projects");
export const title = () => "New run";

export function render(projects) {
  if (page.session?.read_only) return [heading("New run"), empty("This link is read-only.", "Ask whoever runs `helmctl serve` to start it.")];
  const project = typed("project") ?? projects[0] ?? "";
  const drafted = typed("drafted");
  // Another project has other commands and branches, so its packet must be drafted first.
  const packet = drafted?.project === project && drafted.packet;
  return h("div.narrow", heading("New run"), wish(projects, project, packet), packet && review(packet));
}

function wish(projects, project, packet) {
  const draft = () =>
    act("draft", async () => {
      const fresh = await post("drafts", { task: typed("task") ?? "", project });
      if (!packet) drafts.drop(...CHOSEN.map(named));
      drafts.set(named("drafted"), { project, packet: fresh });
    });
  const fields = form(
    "form.stack",
    draft,
    labelled("Task", input("textarea", named("task"), { rows: 3, required: true, placeholder: "Reject email addresses without a domain" })),
    labelled("Project folder", input("input", named("project"), { initial: project, list: "projects", required: true, spellcheck: "false" }), "A git checkout on the machine where Helm runs."),
    h("datalist", { id: "projects" }, projects.map((path) => h("option", { value: path }))),
    problem(page.failures.get("draft")),
    h("div.buttons", button(packet ? "Draft again" : "Draft the packet", "draft", { style: packet ? "" : "primary" })),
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
    ...Object.fromEntries([...Object.keys(LINES), "merge", "approve_plan"].map((field) => [field, given(field)])),
    task: typed("task"),
    budget: budget.length ? { ...packet.budget, ...Object.fromEntries(budget) } : packet.budget,
  };
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value != null && value !== ""));
}

function review(packet) {
  const { sources, notes, warnings, memory, pays, budget } = packet.draft;
  const remarks = [...warnings.map((text) => `Warning: ${text}`), ...notes, ...memory];
  const start = () =>
    act("start", async () => {
      const status = await post("runs", edited(packet));
      drafts.drop(...["task", "drafted", ...LISTS, ...CHOSEN].map(named));
      location.assign(runHref(status.id));
      return `Started ${status.id}.`;
    });
  const list = (field) => input("textarea", named(field), { rows: 2, initial: packet[field].join("\n") });
  const line = ([field, label]) => {
    const control = input("input.mono", named(field), { initial: packet[field] ?? "", required: field !== "setup_command", spellcheck: "false" });
    return labelled(label, control, typed(field) == null && sources[field]);
  };
  const amount = ([field, label]) => labelled(label, input("input", named(field), { type: "number", min: 0, step: "any", placeholder: budget[field] }));
  const others = Object.entries(packet).filter(([field]) => !SHOWN.includes(field));
  const fields = form(
    "form.stack",
    start,
    labelled("Success criteria", list("success_criteria"), "One on each line. The reviewer checks each of them."),
    labelled("Constraints", list("constraints"), "One on each line. A broken one blocks the merge."),
    h("div.pairs", Object.entries(LINES).map(line), Object.entries(BUDGET).map(amount)),
    authority(edited(packet)),
    facts([["Paid by", pays], ...others.map(([field, value]) => [field, h("code", JSON.stringify(value))])]),
    remarks.length > 0 && h("ul.notes", remarks.map((text) => h("li", withCode(text)))),
    problem(page.failures.get("start")),
    h("div.buttons", button("Start the run", "start", { style: "primary" })),
  );
  return panel("The packet", h("span.muted", "Nothing is spent until you start it"), fields);
}

function authority({ merge, approve_plan }) {
  const choose = (field, value) => () => {
    drafts.set(named(field), value);
    page.draw();
  };
  return h(
    "fieldset",
    h("legend", "How far it goes alone"),
    choice("merge", "Stop before the merge, for my approval", merge === "ask", choose("merge", "ask")),
    choice("merge", "Merge once proved and reviewed, if the policy allows", merge !== "ask", choose("merge", "when_clean")),
    choice("plan", "Show me the plan before any code is written", Boolean(approve_plan), choose("approve_plan", !approve_plan), "checkbox"),
  );
}
