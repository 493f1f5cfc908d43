// Checks the event log's hash chain.

import { get } from "../api.js";
import { h } from "../dom.js";
import { button, facts, form, heading, icon, input, labelled, panel, pill } from "../parts.js";
import { act, drafts, setQuery } from "../state.js";
import { capital, plural, sentence } from "../words.js";

export const load = ({ query }) => get("audit", { head: query.head });
export const title = () => "Audit";

export function render(audit, { query }) {
  const check = () => act("audit", () => setQuery({ head: drafts.get("audit") ?? query.head }));
  const field = input("input.mono", "audit", { initial: query.head, placeholder: "412:9f2c41d07be3", spellcheck: "false" });
  const held = audit.intact && audit.heads_checked.length > 0;
  return h(
    "div.narrow",
    heading("Audit"),
    h(
      "section.panel.attention",
      { class: audit.intact ? "good" : "bad", "aria-label": "Result" },
      h("h2", icon(audit.intact ? "check" : "cross"), audit.intact ? "The log is intact" : "The log was changed"),
      audit.breaks.map((found) => h("p", pill(capital(found.damage), "bad"), " ", sentence(found.message))),
      held && h("p", "It holds the head that you gave."),
      facts([["Checked", plural(audit.entries, "entry", "entries")], ["Head", audit.head && h("code", audit.head)]]),
    ),
    panel(
      "Check it against a head",
      null,
      h("p.muted", audit.limits),
      form("form.stack", check, labelled("Head", field, 'It stands after "audit chain" at the foot of each pull request.'), h("div.buttons", button("Check", "audit"))),
    ),
  );
}
