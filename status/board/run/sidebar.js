// Around a run's overview: its live activity, its chat, its cost and its particulars.

import { act, button } from "../action.js";
import { post } from "../api.js";
import { h } from "../dom.js";
import { bars, facts, form, input, outside, panel, scrolls, time, withCode } from "../parts.js";
import { mentions, spotlight } from "../spotlight.js";
import { drafts, may, page, runHref, setQuery } from "../state.js";
import { STAGES, clock, dollars, duration, moment, sentence, short, spaced } from "../words.js";
import { spends } from "./send.js";

const TONES = { merged: "good", ready: "good", escalated: "bad", stage_failed: "bad", repair_started: "ask", restarted: "ask", waiting: "ask" };

export const sidebar = (run) => [activity(run), chat(run)];
export const particulars = (run) => [cost(run), about(run)];

function activity({ events, more_events, status }) {
  const { find, at } = page.route.query;
  const hit = find && events.find((event) => event.at === at && mentions(event.text, find));
  const line = (event) =>
    h("li", { key: event.id, class: event.kind === "activity" ? "minor" : TONES[event.kind] }, h("time", { datetime: event.at, title: moment(event.at) }, clock(event.at)), h("span", spotlight(event === hit && find), withCode(event.text)));
  const earlier = () => setQuery({ events: events.length + 1000 });
  if (!events.length) return panel("Activity", null, h("p.muted", status.fleet ? "Its log is on another machine of the fleet." : "Nothing has happened yet."));
  return panel(
    "Activity",
    more_events && h("button.small", { onclick: earlier }, "Show earlier"),
    h("div.feed", scrolls("Events", { follow: true }), h("ol", events.map(line))),
  );
}

export function chat(run) {
  const { chat, notes, status, actions } = run;
  const said = [...chat.map((each) => [each.at, message(each, status.id)]), ...notes.map((each) => [each.at, noted(each)])];
  const open = actions.includes("note");
  return panel(
    "Chat",
    null,
    said.length > 0 && h("div.feed", scrolls("Messages", { follow: true }), h("ol.chat", said.sort(([a], [b]) => a.localeCompare(b)).map(([, item]) => item))),
    open ? composer(run) : !said.length && h("p.muted", "Nothing was said."),
  );
}

/** Once the code is written, a word to the agents sends them back to work, so the person says which it is. */
function composer(run) {
  const { status, actions } = run;
  const draft = `${status.id}:chat`;
  const say = (route, result) => () =>
    act(`say:${route}`, async () => {
      const text = drafts.get(draft) ?? "";
      await post(`runs/${status.id}/${route}`, { text });
      if (drafts.get(draft) === text) drafts.drop(draft); // else the next message is being typed
      return result;
    });
  const placeholder = actions.includes("chat") ? "A message to its agents" : actions.includes("revise") ? "A note, or a change to ask for" : "A note";
  const field = input("textarea", draft, { rows: 2, required: true, "aria-label": "Message", placeholder, "data-slash": true });
  if (actions.includes("chat")) {
    const when = status.state === "running" ? "with the next tool result" : "when the run next works";
    const hint = h("small", `It arrives ${when}, as an instruction that stays in force.`);
    return form("form.stack", say("chat", "Sent."), field, hint, h("div.buttons", button("Send", "say:chat")));
  }
  const choices = h(
    "fieldset",
    actions.includes("revise") && h("legend", "Is it a note, or a change?"),
    button("Leave a note", "say:note", { cost: "For people only. It is free." }),
    actions.includes("revise") && button("Send it as a change", "say:revise", { onclick: say("revise", "It goes back to work."), cost: spends(run) }),
  );
  return form("form.stack", say("note", "Noted."), field, choices);
}

const nameOf = (member) => ((member || null) === page.session?.member && may("steer") ? "You" : member || "The owner");
const noted = ({ id, text, at, by }) => h("li.person.note", { key: id }, h("p.verbatim", text), h("small", nameOf(by), " · ", time(at), " · a note"));

function message({ id, sender, member, sender_kind, text, at, delivered_at }, run) {
  const arrival = sender !== run && (delivered_at[run] ? " · arrived" : " · not yet arrived");
  const name = sender_kind === "person" ? nameOf(member) : sender;
  return h("li", { key: id, class: sender_kind }, h("p.verbatim", text), h("small", name, " · ", time(at), arrival));
}

function cost({ stages, status }) {
  const paid = stages.filter((stage) => stage.cost_usd > 0);
  const none = status.fleet ? "Only the total comes from the fleet." : "Nothing has been spent.";
  return panel(
    "Cost by stage",
    h("b", dollars(status.cost_usd, status.cost_estimated)),
    paid.length ? bars(paid.map((stage) => [STAGES[stage.name], stage.cost_usd, dollars(stage.cost_usd)])) : h("p.muted", none),
    status.cost_estimated && h("p.muted", "A model with no known price served a part of it."),
  );
}

function about({ status, earlier_tasks }) {
  const plain = (value) => (typeof value === "object" ? value && JSON.stringify(value) : String(value));
  const fleet = Object.entries(status.fleet ?? {}).map(([name, value]) => [sentence(`fleet ${spaced(name)}`), plain(value)]);
  const commit = (id) => id && h("code", short(id));
  const listed = facts([
    ["Run", h("code", status.id)],
    ["Target", status.target && h("code", status.target)],
    ["Head", commit(status.head)],
    ["Merged as", commit(status.merged_commit)],
    ["Asked by", outside(status.source, status.source) ?? status.source],
    ["After", status.after?.length > 0 && h("span.buttons", status.after.map((id) => h("a", { href: runHref(id) }, earlier_tasks[id] ?? id)))],
    ["Started", status.created_at && moment(status.created_at)],
    ["At work", status.minutes > 0 && `${duration(status.minutes * 60)} of ${duration(status.budget.minutes * 60)}`],
    ["Answered by", status.answered_by?.join(", ")],
    ["Approved by", status.approved_by],
    ["Repairs", status.repairs],
    ["Paid by", status.payer],
    ...fleet,
  ]);
  return panel("About", null, listed);
}
