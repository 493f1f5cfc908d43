// What a run needs from the person, and the forms that give it.

import { button, isBusy, nextStep } from "../action.js";
import { h } from "../dom.js";
import { choice, form, input, labelled, pill, prose, scrolls, time, withCode, withTasks } from "../parts.js";
import { drafts, note, page, runHref } from "../state.js";
import { plural, reason, sentence, short, standing } from "../words.js";
import { tally } from "./approval.js";
import { commentsOf } from "./comments.js";
import { holdsUp, pinList } from "./pins.js";
import { send, spends } from "./send.js";

const HEADINGS = {
  question: "It has a question",
  colleague_question: "A colleague has a question",
  plan: "Its plan waits for approval",
  agent: "It cannot go on without you",
  disputed: "The author disputes a test of the reviewer's",
  flags: "The proof raised a flag",
  ready: "Ready to merge",
  paused: "Paused",
  interrupted: "Its supervisor died, and nothing is lost",
  waiting: "It is waiting",
  queued: "It is queued",
  escalated: "It stopped, and needs you",
};
// What a viewer is told of the first of these actions that their role lacks.
const WITHHELD = {
  approve: "A member whose role is “approve” can merge it.",
  approve_plan: "A member whose role is “approve” can approve the plan.",
  lift: "A member whose role is “approve” can lift the pin.",
  resume: "A member whose role is “steer” can answer or resume it.",
};
const BUDGETS = { budget_usd: ["usd", "New budget in dollars"], budget_minutes: ["minutes", "New budget in minutes"] };

export function attention(run, tab) {
  const { status, actions } = run;
  const code = status.escalation?.code;
  const approved = status.state === "ready" && status.approved_by && !actions.includes("approve");
  const title = approved ? `Approved by ${status.approved_by}` : Object.hasOwn(HEADINGS, code) ? HEADINGS[code] : HEADINGS[status.state];
  const withheld = Object.keys(WITHHELD).find((name) => run.withheld.includes(name));
  const body = code === "plan" ? plan : run.ask?.question ? question : stop;
  const idle = ["waiting", "queued"].includes(status.state);
  return [
    title && (!idle || status.blockers.length > 0) &&
      h(
        "section.panel.attention",
        { class: standing(status)[1], "aria-label": "What it needs" },
        h("header", h("h2", title), run.approval && tally(run)),
        body(run, tab),
        withheld && h("p.muted", WITHHELD[withheld]),
      ),
    run.reverted_by && reverted(run.reverted_by),
    !actions.includes("approve_plan") && unsent(status, "plan", "Your edit of the plan"),
    !actions.includes("resume") && unsent(status, "answer", "Your answer"),
    !actions.includes("revise") && unsent(status, "revise", "Your follow-up"),
    !actions.includes("note") && unsent(status, "chat", "Your message"),
  ];
}

function reverted({ id, state }) {
  const link = h("a", { href: runHref(id) }, id);
  return h("p.notice", state === "merged" ? ["This change was reverted by ", link, "."] : ["A revert of this change is open: ", link, "."]);
}

/** The run moved on while the person typed. The form is gone, but the text is not. */
function unsent(status, name, what) {
  const draft = `${status.id}:${name}`;
  const discard = () => {
    drafts.drop(draft);
    page.draw();
  };
  if (!drafts.get(draft)?.trim() || isBusy()) return null;
  return h(
    "section.panel",
    { key: name, "aria-label": what },
    h("header", h("h2", `${what} was not sent, as the run has moved on`), h("button.small", { onclick: discard }, "Discard")),
    h("p.verbatim", drafts.get(draft)),
  );
}

/** A question or an escalation, whole. Only a question needs an answer. */
function question(run) {
  const { status, ask, actions } = run;
  const text = ask.question.length ? h("div.question", prose(ask.question)) : h("p", withCode(reason(status)));
  if (!actions.includes("resume")) return [text, ask.choices.length > 0 && h("div", h("h3", "Options"), h("ul.notes", ask.choices.map((each) => h("li", prose(each.tree)))))];
  const [picked, typed] = ["option", "answer"].map((name) => `${status.id}:${name}`);
  const option = ask.choices.find((each) => each.text === drafts.get(picked))?.text;
  const pick = (each) => () => {
    drafts.set(picked, each);
    page.draw();
  };
  const answer = [option, drafts.get(typed)?.trim()].filter(Boolean).join("\n\n");
  const needed = status.escalation.code === "question";
  const reply = () => send(status, "resume", { answer, seen: ask.seen }, answer ? "Answered." : "Resumed.", ["option", "answer"]);
  const options = ask.choices.map((each) => choice("option", prose(each.tree), each.text === option, pick(each.text)));
  return form(
    "form.stack",
    reply,
    text,
    options.length > 0 && h("fieldset.options", h("legend.unseen", "Options"), options, option && h("button.small", { type: "button", onclick: pick(null) }, "None of these")),
    labelled(option ? "Anything to add" : options.length ? "Or answer in your own words" : "Your answer", input("textarea", typed, { rows: 2, required: needed && !option })),
    h("div.buttons", button(needed || answer ? "Send the answer" : "Resume", "resume", { style: "primary", cost: spends(run) })),
  );
}

function plan(run) {
  const { status, ask, actions } = run;
  const [edit, basis, typed] = ["plan", "plan_seen", "answer"].map((name) => `${status.id}:${name}`);
  const secret = ask.secret && h("p.notice", `It holds ${ask.secret}, which is hidden here, so it can be edited only in the run's own plan.md.`);
  const text = ask.text ? [secret, h("div.sheet", prose(ask.tree))] : h("p.muted", "The plan's text is not on this machine.");
  const again = () => send(status, "resume", { answer: drafts.get(typed), seen: ask.seen }, "It will plan again.", ["answer"]);
  const replan = actions.includes("resume") && folded("Have it planned again", typed, "What should be different?", again, button("Plan again", "resume", { cost: spends(run) }));
  if (!actions.includes("approve_plan")) return [text, replan];
  const editing = drafts.get(edit) != null;
  const setEdit = (value) => () => {
    drafts.set(edit, value);
    drafts.set(basis, ask.seen);
    page.draw();
  };
  const outdated = editing && drafts.get(basis) !== ask.seen;
  const approve = () => send(status, "approve-plan", { seen: ask.seen, plan: drafts.get(edit) }, "The plan is approved.", ["plan", "plan_seen"]);
  return [
    form(
      "form.stack",
      approve,
      outdated && h("p.notice", "The plan has changed since you began to edit. The new one is first, and your edit would replace it."),
      (!editing || outdated) && text,
      editing && input("textarea.mono", edit, { "aria-label": "The plan", rows: 14, required: true }),
      h(
        "div.buttons",
        ask.editable && h("button", { type: "button", onclick: setEdit(editing ? null : ask.text) }, editing ? "Discard the edit" : "Edit"),
        button(editing ? "Approve the edited plan" : "Approve the plan", "approve-plan", { style: "primary", cost: spends(run) }),
      ),
    ),
    replan,
  ];
}

function folded(summary, draft, label, submit, control) {
  const fields = form("form.stack", submit, labelled(label, input("textarea", draft, { rows: 2, required: true })), h("div.buttons", control));
  const mounted = (node) => (node.open = Boolean(drafts.get(draft)));
  return h("details", { key: summary, mounted }, h("summary", summary), fields);
}

function stop(run, tab) {
  const { status, actions } = run;
  const typed = `${status.id}:revise`;
  const revise = () => send(status, "revise", { text: drafts.get(typed) }, "It goes back to work.", ["revise"]);
  const approvable = actions.includes("approve");
  const resumption = actions.includes("resume") && resume(run, approvable);
  return [
    !isDispute(run) && blockers(run, approvable),
    status.wake_at && h("p", "It goes on ", time(status.wake_at), "."),
    !isDispute(run) && evidence(run),
    holdsUp(run) && pinList(run),
    approvable ? approval(run, tab) : resumption,
    h(
      "div.others",
      actions.includes("revise") && folded("Ask for a change", typed, "What should change?", revise, button("Send it back to work", "revise", { cost: spends(run) })),
      approvable && resumption && h("details", { key: "resume" }, h("summary", "Resume without approving"), resumption),
    ),
  ];
}

/** The pins then have both sides of it. */
const isDispute = ({ status, pins }) => status.escalation?.code === "disputed" && pins.length > 0;

/** A colleague's question is what the person answers, so it is open. */
function evidence({ ask, status }) {
  if (!ask?.text || ask.text === status.escalation.message) return null;
  return h("details", { open: status.escalation.code === "colleague_question" }, h("summary", "The evidence"), h("pre.log", scrolls("The evidence"), ask.text));
}

/** That it lacks an approval, and how to give one, is what the heading and the button say. */
function blockers({ status: { blockers, escalation, next_action }, earlier_tasks: tasks, withheld }, approvable) {
  const linked = (text) => withTasks(sentence(text), tasks, (id, task) => h("a", { href: runHref(id) }, task));
  const step = ({ code, next_step }) => {
    if (code === "below" || ((approvable || withheld.includes("approve")) && /helmctl approve [^;`]*$/.test(next_step))) return null;
    return next_step.includes("helmctl") ? nextStep(next_step) : h("p.next", linked(next_step));
  };
  const implied = ["needs_approval", escalation?.code === "flags" && "draft"]; // a flag is why it is a draft
  const told = escalation && !blockers.some((blocker) => blocker.code === escalation.code);
  const all = [...(told ? [{ ...escalation, next_step: next_action }] : []), ...blockers].filter((each) => !implied.includes(each.code));
  return all.length > 0 && h("ul.blockers", all.map((each) => h("li", h("p", linked(each.message)), step(each))));
}

function resume(run, secondary) {
  const { status, ask } = run;
  const typed = `${status.id}:answer`;
  const code = status.escalation?.code;
  const [unit, label] = Object.hasOwn(BUDGETS, code) ? BUDGETS[code] : [];
  const initial = unit && String(2 * status.budget[unit]);
  const budget = unit ? { [unit]: Number(drafts.get(`${status.id}:${unit}`) ?? initial) } : {};
  const submit = () => send(status, "resume", { answer: drafts.get(typed) ?? "", seen: ask?.seen, ...budget }, "Resumed.", ["answer", "usd", "minutes"]);
  if (isDispute(run)) {
    const cost = `Choose this if the test is right. ${spends(run)}`;
    return form("form.stack", submit, h("div.buttons", button("Have the author make it pass", "resume", { cost })));
  }
  return form(
    "form.stack",
    submit,
    unit && labelled(label, input("input", `${status.id}:${unit}`, { type: "number", min: 0, step: "any", required: true, initial })),
    !run.reverts && labelled(code === "colleague_question" ? "Your reply, for the pull request" : "Anything that it should do differently", input("textarea", typed, { rows: 2 })),
    h("div.buttons", button("Resume", "resume", { style: secondary ? "" : "primary", cost: spends(run, budget.usd) })),
  );
}

/** An approval costs nothing, unless it leads to a repair. */
function consequence(run) {
  const { blockers, escalation } = run.status;
  const mayRepair = spends(run) && blockers.some((each) => each.code === "target_moved");
  const said = [escalation?.code === "flags" && "This accepts the flag.", mayRepair && `If the merged result fails, it is repaired. ${spends(run).replace("Spends", "That spends")}`];
  return said.filter(Boolean).join(" ");
}

function approval(run, tab) {
  const { status, diff, approval: view } = run;
  const commit = page.visit.commit ?? status.head;
  const changes = runHref(status.id, "changes");
  if (commit !== status.head || (diff?.head && diff.head !== commit)) {
    const link = h("a.button", { href: runHref(status.id, view ? "approval" : "changes"), onclick: () => note({ commit: status.head }) }, `Look at ${short(status.head)}`);
    return [h("p.notice", { role: "alert" }, `The run has moved from ${short(commit)} to ${short(status.head)} since you opened this page.`), h("div.buttons", link)];
  }
  const approve = () => send(status, "approve", { commit }, `Approved ${short(commit)}.`);
  const label = status.blockers.some((each) => each.code === "below") ? "Approve " : "Approve and merge ";
  const unsent = commentsOf(status.id).filter((each) => each.text).length;
  return h(
    "div.buttons",
    button([label, h("code", short(commit))], "approve", { style: status.state === "ready" && "primary", onclick: approve, cost: consequence(run) || null }),
    tab !== "changes" && h("a.button", { href: changes }, "See the changes"),
    view && h("small", withTasks(view.scope, run.earlier_tasks, (_, task) => `“${task}”`)),
    unsent > 0 && pill(plural(unsent, "unsent comment"), "ask"),
  );
}
