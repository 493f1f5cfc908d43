// What was asked, what shows that it works, what is doubtful, and what changed. `run/approval.py` words it.

import { h } from "../dom.js";
import { icon, panel, pill, unseen, withCode } from "../parts.js";
import { runHref } from "../state.js";
import { plural, sentence } from "../words.js";
import { pins } from "./pins.js";
import { chat } from "./sidebar.js";

// Each mark's tone, its icon, and what a screen reader says for that.
const MARKS = { good: ["good", "check", "Good: "], doubt: ["ask", "flag", "Doubtful: "], bad: ["bad", "cross", "Bad: "] };

function line({ mark, text, detail }) {
  const [tone, shape, said] = MARKS[mark] ?? [];
  return h("li", { class: tone }, shape && icon(shape), h("span", said && unseen(said), withCode(text), detail && h("small", withCode(sentence(detail)))));
}

const list = (lines) => lines.length > 0 && h("ul.checks", lines.map(line));

/** The whole view in a few words, for beside the button. */
export function tally({ approval, status }) {
  const marks = approval.sections.flatMap((section) => section.lines.map((each) => each.mark));
  const count = (mark, noun, tone) => {
    const number = marks.filter((each) => each === mark).length;
    return number > 0 && pill(plural(number, ...noun), tone);
  };
  const counts = [count("bad", ["problem"], "bad"), count("doubt", ["doubt"], "ask"), count("good", ["check passed", "checks passed"], "good")];
  return h("a.tally", { href: runHref(status.id, "approval") }, counts);
}

export function approvalView(run) {
  const { approval, status } = run;
  const lines = (title, topic = "") => approval.sections.find((each) => each.title === title).lines.filter((each) => each.topic === topic);
  const asked = lines("Asked").filter((each) => each.text !== status.task);
  const criteria = lines("Evidence", "criterion");
  const changed = [list(lines("Changed")), h("ul.touched", lines("Changed", "file").map(file))];
  return h(
    "div.split.approval",
    h(
      "div.stack",
      (asked.length > 0 || criteria.length > 0) && panel("Criteria and their tests", null, list(criteria), list(asked)),
      panel("What Helm checked", h("a", { href: runHref(status.id, "overview") }, "The proof"), list(lines("Evidence"))),
      pins(run),
    ),
    h(
      "div.stack",
      h("div.doubts", panel("Doubts", null, list(lines("Doubts")))),
      panel("What changed", h("a", { href: runHref(status.id, "changes") }, "The diff"), changed),
      chat(run),
    ),
  );
}

function file({ text }) {
  const [, name, added, removed] = text.match(/^`(.*)` \+(\d+) -(\d+)$/) ?? [];
  return h("li", name ? [h("code", name), h("span.sums", h("span.good", `+${added}`), " ", h("span.bad", `−${removed}`))] : withCode(text));
}
