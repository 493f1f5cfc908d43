// What was asked, what changed, what shows that it works, and what is doubtful. `run/approval.py` words it.

import { h } from "../dom.js";
import { icon, unseen, withCode } from "../parts.js";

// Each mark's tone, its icon, and what a screen reader says for that.
const MARKS = { good: ["good", "check", "Good: "], doubt: ["ask", "flag", "Doubtful: "], bad: ["bad", "cross", "Bad: "] };

function line({ mark, text, detail }) {
  const [tone, shape, said] = MARKS[mark] ?? [];
  return h("li", { class: tone }, shape && icon(shape), h("span", said && unseen(said), withCode(text), detail && h("small", withCode(detail))));
}

export function approvalView(view) {
  const section = ({ title, lines }) => h("div", { key: title }, h("h3", title), h("ul.checks", lines.map(line)));
  return view && h("div.approval", view.sections.map(section));
}
