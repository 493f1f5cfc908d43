// What Helm remembers of a project, and the lessons that wait in its inbox.

import { act, button } from "../action.js";
import { get, post } from "../api.js";
import { h } from "../dom.js";
import { empty, form, heading, input, meta, panel, picker, pill, projectPicker, time, withCode } from "../parts.js";
import { drafts, may, runHref } from "../state.js";
import { plural, sentence } from "../words.js";

const OWN = "-"; // in the address: the person's own memory, which belongs to no project
const AUTHORS = { person: "a person", helm: "measured by Helm", model: "a model" };
const KINDS = {
  "": ["In use", (entry) => entry.state === "active"],
  doubted: ["To check", (entry) => entry.state === "active" && (!entry.confirmed || entry.doubts.length > 0)],
  past: ["Retired or replaced", (entry) => entry.state !== "active"],
};

export const live = true;
export const title = () => "Memory";

export async function load({ query }, visit) {
  visit.projects ??= (await get("memory")).projects;
  const chosen = query.project ?? visit.projects[0];
  const project = chosen === OWN ? undefined : chosen;
  return { ...(await get("memory", { project })), project };
}

export function render({ projects, project, entries, inbox, gone }, { query }) {
  const kind = Object.hasOwn(KINDS, query.kind) ? query.kind : "";
  const listed = entries.filter(KINDS[kind][1]).reverse();
  const tend = may("approve");
  const change = (name, path, body, said) =>
    act(name, async () => {
      await post(path, body, { project });
      return said();
    });
  return h(
    "div.narrow",
    heading(
      "Memory",
      projectPicker(projects, project, "Your own, for all projects", OWN),
      picker("Entries", "kind", kind, Object.entries(KINDS).map(([value, [label]]) => [value, label])),
    ),
    gone && h("p.notice", "This project's folder is gone. Its memory is kept, and reaches no run until a checkout is back at ", h("code", project), "."),
    project && inboxPanel(inbox, tend && change),
    panel(
      "Entries",
      h("span.muted", plural(listed.length, "entry", "entries")),
      tend && adder(change),
      listed.length ? h("ul.rows", listed.map((each) => entry(each, tend && change))) : empty("Nothing here", "A run's brief gets the entries that bear on its task."),
    ),
  );
}

function inboxPanel(lessons, change) {
  const drain = () => change("drain", "memory/drain", {}, () => "Filed. A model's note stays unconfirmed until you accept it.");
  const rows = lessons.map((lesson) => h("li", h("div", said(lesson), meta(source(lesson.source), time(lesson.at)))));
  return panel(
    "Inbox",
    change && lessons.length > 0 && button(`File ${plural(lessons.length, "lesson")} now`, "drain", { onclick: drain }),
    h("p.muted", lessons.length ? "The next run files these by itself. Filing them now also confirms what people said." : "Empty. Runs leave their lessons here, and the next run files them."),
    lessons.length > 0 && h("ul.rows", rows),
  );
}

function adder(change) {
  const add = () =>
    change("remember", "memory", { text: drafts.get("memory") ?? "" }, () => {
      drafts.drop("memory");
      return "Remembered.";
    });
  const field = input("input", "memory", { "aria-label": "Something to remember", placeholder: "Something to remember", required: true, "data-slash": true });
  return form("form.inline", add, field, button("Remember", "remember"));
}

const said = ({ text, question }) => [question && h("p.muted", withCode(question)), h("p", withCode(text))];
const source = ({ author, run }) => [AUTHORS[author], run && [" in ", h("a", { href: runHref(run) }, run)]];

function entry(each, change) {
  const active = each.state === "active";
  const verb = (label, name, done) =>
    button(label, `${name}:${each.id}`, { style: "small", onclick: () => change(`${name}:${each.id}`, `memory/${each.id}/${name}`, {}, () => done) });
  const acceptable = each.state === "retired" || KINDS.doubted[1](each);
  return h(
    "li",
    { key: each.id },
    h(
      "div",
      said(each),
      each.doubts.map((doubt) => h("p.notice", sentence(doubt))),
      meta(
        !active ? pill(each.state) : !each.confirmed && pill("Unconfirmed", "ask"),
        each.type,
        source(each.source),
        `${Math.round(each.confidence * 100)}% confidence`,
        !each.project && "all projects",
      ),
    ),
    change && h("div.buttons", acceptable && verb(active ? "Accept" : "Bring back", "accept", "Accepted."), active && verb("Retire", "retire", "Retired.")),
  );
}
