// Checks the event log's hash chain.

import { act, button } from "../action.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { facts, form, heading, icon, input, labelled, panel, pill } from "../parts.js";
import { drafts, setQuery } from "../state.js";
import { capital, plural, sentence } from "../words.js";

export const load = ({ query }) => get("audit", { head: query.head });
export const asker = "audit";
export const title = () => "Audit";

export function render(audit, { query }) {
  const check = () => act("audit", () => setQuery({ head: drafts.get("audit") ?? query.head }));
  const field = input("input.mono", "audit", { initial: query.head, placeholder: "412:9f2c41d07be3", spellcheck: "false" });
  return h(
    "div.narrow",
    heading("Audit"),
    audit && result(audit, query.head),
    panel(
      "Check it against a head",
      null,
      audit && h("p.muted", audit.limits),
      form("form.stack", check, labelled("Head", field, 'It stands after "audit chain" at the foot of each pull request.'), h("div.buttons", button("Check", "audit"))),
    ),
  );
}

function result({ intact, breaks, heads_checked, entries, head }, given) {
  return h(
    "section.panel.attention",
    { class: intact ? "good" : "bad", "aria-label": "Result" },
    h("h2", icon(intact ? "check" : "cross"), intact ? "The log is intact" : "The log was changed"),
    breaks.map((found) => h("p", pill(capital(found.damage), "bad"), " ", sentence(found.message))),
    intact && heads_checked.length > 0 && h("p", "It holds the head ", h("code", given), "."),
    facts([["Checked", plural(entries, "entry", "entries")], ["Head", head && h("code", head)]]),
  );
}
