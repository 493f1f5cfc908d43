// What a run needs from the person, and the forms that give it.

import { post } from "../api.js";
import { h } from "../dom.js";
import { button, choice, form, input, labelled, nextStep, prose, scrolls, time, withCode } from "../parts.js";
import { act, drafts, note, page, runHref } from "../state.js";
import { reason, sentence, short, standing } from "../words.js";
import { approvalView } from "./approval.js";

const HEADINGS = {
  question: "It has a question",
  colleague_question: "A colleague has a question",
  plan: "Its plan waits for your approval",
  flags: "The proof raised a flag",
  ready: "Ready to merge",
  paused: "Paused",
  interrupted: "Its supervisor died, and nothing is lost",
  waiting: "It is waiting",
  queued: "It is queued",
  escalated: "It stopped, and needs you",
};
const BUDGETS = { budget_usd: ["usd", "New budget in dollars"], budget_minutes: ["minutes", "New budget in minutes"] };

/** Posts an action. The drafts that it used are dropped only once it has worked. */
export function send(status, action, body, said, used = []) {
  return act(action, async () => {
    await post(`runs/${status.id}/${action}`, body);
    drafts.drop(...used.map((name) => `${status.id}:${name}`));
    return said;
  });
}

export function attention(run) {
  const { status, actions } = run;
  const code = status.escalation?.code;
  const title = Object.hasOwn(HEADINGS, code) ? HEADINGS[code] : HEADINGS[status.state];
  const body = code === "plan" ? plan : code === "question" ? question : stop;
  const idle = ["waiting", "queued"].includes(status.state);
  return [
    title && (!idle || status.blockers.length > 0) &&
      h("section.panel.attention", { class: standing(status)[1], "aria-label": "What it needs" }, h("h2", title), body(run)),
    !actions.includes("approve_plan") && unsent(status, "plan", "Your edit of the plan"),
    !actions.includes("resume") && unsent(status, "answer", "Your answer"),
    !actions.includes("revise") && unsent(status, "revise", "Your follow-up"),
    !actions.includes("chat") && unsent(status, "chat", "Your message"),
  ];
}

/** The run moved on while the person typed. The form is gone, but the text is not. */
function unsent(status, name, what) {
  const draft = `${status.id}:${name}`;
  const discard = () => {
    drafts.drop(draft);
    page.draw();
  };
  if (!drafts.get(draft)?.trim() || page.pending.size) return null;
  return h(
    "section.panel",
    { key: name, "aria-label": what },
    h("header", h("h2", `${what} was not sent, as the run has moved on`), h("button.small", { onclick: discard }, "Discard")),
    h("p.verbatim", drafts.get(draft)),
  );
}

/** The question, without the heading and the options, which the form shows. */
function questionText({ ask, status }) {
  const text = (node) => (typeof node === "string" ? node : node[2].map(text).join(""));
  const options = status.escalation.options ?? [];
  const isOptions = (node) => ["ol", "ul"].includes(node[0]) && node[2].length === options.length;
  const chosen = ask.tree.findLast(isOptions);
  const rest = ask.tree.filter((node) => node !== chosen && !/^(Question|Options:?|Kind:\s*\w+)$/i.test(text(node).trim()));
  const withoutKind = ([tag, attributes, inner]) => [tag, attributes, /^Kind:\s*\w+$/.test(inner[0]) ? inner.slice(1) : inner];
  return rest.length ? h("div.question", prose(rest.map(withoutKind))) : h("p", withCode(reason(status)));
}

/** An option may hold code blocks. */
const whole = (option) => option.split(/\n?^(?:`{3,}|~{3,}).*\n?/m).map((part, n) => (n % 2 ? h("code.block", part) : withCode(part)));

function question(run) {
  const { status, ask, actions } = run;
  const options = status.escalation.options ?? [];
  if (!actions.includes("resume")) return [questionText(run), h("ul.notes", options.map((option) => h("li", whole(option))))];
  const [picked, typed] = ["option", "answer"].map((name) => `${status.id}:${name}`);
  const option = options.find((each) => each === drafts.get(picked));
  const pick = (each) => () => {
    drafts.set(picked, each);
    page.draw();
  };
  const answer = [option, drafts.get(typed)?.trim()].filter(Boolean).join("\n\n");
  const reply = () => send(status, "resume", { answer, seen: ask.seen }, "Answered.", ["option", "answer"]);
  return form(
    "form.stack",
    reply,
    questionText(run),
    options.length > 0 &&
      h("fieldset.options", h("legend.unseen", "Options"), options.map((each) => choice("option", whole(each), each === option, pick(each))), option && h("button.small", { type: "button", onclick: pick(null) }, "None of these")),
    labelled(option ? "Anything to add" : options.length ? "Or answer in your own words" : "Your answer", input("textarea", typed, { rows: 2, required: !option })),
    h("div.buttons", button("Send the answer", "resume", { style: "primary" })),
  );
}

function plan({ status, ask, actions }) {
  const [edit, basis, typed] = ["plan", "plan_seen", "answer"].map((name) => `${status.id}:${name}`);
  const text = ask.text ? h("div.sheet", prose(ask.tree)) : h("p.muted", "The plan's text is not on this machine.");
  if (!actions.includes("approve_plan")) return text;
  const editing = drafts.get(edit) != null;
  const setEdit = (value) => () => {
    drafts.set(edit, value);
    drafts.set(basis, ask.seen);
    page.draw();
  };
  const outdated = editing && drafts.get(basis) !== ask.seen;
  const approve = () => send(status, "approve-plan", { seen: ask.seen, plan: drafts.get(edit) }, "The plan is approved.", ["plan", "plan_seen"]);
  const again = () => send(status, "resume", { answer: drafts.get(typed), seen: ask.seen }, "It will plan again.", ["answer"]);
  return [
    form(
      "form.stack",
      approve,
      outdated && h("p.notice", "The plan has changed since you began to edit. The new one is first, and your edit would replace it."),
      (!editing || outdated) && text,
      editing && input("textarea.mono", edit, { "aria-label": "The plan", rows: 14, required: true }),
      h(
        "div.buttons",
        button(editing ? "Approve the edited plan" : "Approve the plan", "approve-plan", { style: "primary" }),
        ask.editable && h("button", { type: "button", onclick: setEdit(editing ? null : ask.text) }, editing ? "Discard the edit" : "Edit"),
      ),
    ),
    folded("Have it planned again", typed, "What should be different?", again, button("Plan again", "resume")),
  ];
}

function folded(summary, draft, label, submit, control) {
  const fields = form("form.stack", submit, labelled(label, input("textarea", draft, { rows: 2, required: true })), h("div.buttons", control));
  const mounted = (node) => (node.open = Boolean(drafts.get(draft)));
  return h("details", { key: summary, mounted }, h("summary", summary), fields);
}

function stop(run) {
  const { status, ask, actions } = run;
  const typed = `${status.id}:revise`;
  const revise = () => send(status, "revise", { text: drafts.get(typed) }, "It goes back to work.", ["revise"]);
  const approvable = actions.includes("approve");
  const resumption = actions.includes("resume") && resume(run, approvable);
  return [
    blockers(status),
    status.wake_at && h("p", "It goes on ", time(status.wake_at), "."),
    ask?.text && ask.text !== status.escalation.message && h("details", h("summary", "The evidence"), ask.tree ? prose(ask.tree) : h("pre.log", scrolls("The evidence"), ask.text)),
    approvalView(run.approval),
    approvable ? approval(run) : resumption,
    actions.includes("revise") && folded("Ask for a change", typed, "What should change?", revise, button("Send it back to work", "revise")),
    approvable && resumption && h("details", { key: "resume" }, h("summary", "Resume without approving"), resumption),
  ];
}

function blockers({ blockers, escalation, next_action }) {
  const told = escalation && !blockers.some((blocker) => blocker.code === escalation.code);
  const all = [...(told ? [{ ...escalation, next_step: next_action }] : []), ...blockers];
  return all.length > 0 && h("ul.blockers", all.map((each) => h("li", h("p", withCode(sentence(each.message))), nextStep(each.next_step))));
}

function resume({ status, ask }, secondary) {
  const typed = `${status.id}:answer`;
  const code = status.escalation?.code;
  const [unit, label] = Object.hasOwn(BUDGETS, code) ? BUDGETS[code] : [];
  const initial = unit && String(2 * status.budget[unit]);
  const budget = unit ? { [unit]: Number(drafts.get(`${status.id}:${unit}`) ?? initial) } : {};
  const submit = () => send(status, "resume", { answer: drafts.get(typed) ?? "", seen: ask?.seen, ...budget }, "Resumed.", ["answer", "usd", "minutes"]);
  return form(
    "form.stack",
    submit,
    unit && labelled(label, input("input", `${status.id}:${unit}`, { type: "number", min: 0, step: "any", required: true, initial })),
    labelled(code === "colleague_question" ? "Your reply, for the pull request" : "Anything that it should do differently", input("textarea", typed, { rows: 2 })),
    h("div.buttons", button("Resume", "resume", { style: secondary ? "" : "primary" })),
  );
}

function approval({ status, diff, approval: view }) {
  const commit = page.visit.commit ?? status.head;
  const changes = runHref(status.id, "changes");
  if (commit !== status.head || (diff?.head && diff.head !== commit)) {
    const link = h("a.button", { href: changes, onclick: () => note({ commit: status.head }) }, `Look at ${short(status.head)}`);
    return [h("p.notice", { role: "alert" }, `The run has moved from ${short(commit)} to ${short(status.head)} since you opened this page.`), h("div.buttons", link)];
  }
  const approve = () => send(status, "approve", { commit }, `Approved ${short(commit)}.`);
  return [
    view && h("p.muted", view.scope),
    h(
      "div.buttons",
      button(["Approve and merge ", h("code", short(commit))], "approve", { style: status.state === "ready" && "primary", onclick: approve }),
      !diff && h("a.button", { href: changes }, "See the changes"),
    ),
  ];
}
