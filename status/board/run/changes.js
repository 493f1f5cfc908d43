// A run's diff.

import { h } from "../dom.js";
import { empty, meta, pill, unseen } from "../parts.js";
import { count, plural, short } from "../words.js";

const KINDS = { "+": "added", "-": "removed", "@": "hunk" };

const tally = (added, removed) => h("span.tally", h("span.good", `+${count(added)}`), " ", h("span.bad", `−${count(removed)}`));

export function changes({ diff, status }) {
  if (diff.unavailable) return empty("The diff is not here", diff.unavailable);
  if (!diff.files.length) return empty("No change is committed", "The diff shows here with the implementation stage's first commit.");
  const sum = (name) => diff.files.reduce((total, file) => total + file[name], 0);
  return h(
    "div.stack",
    meta(plural(diff.files.length, "file"), tally(sum("added"), sum("removed")), [h("code", short(diff.base)), " to ", h("code", short(diff.head))]),
    diff.files.map((each) => file(each, status.id)),
  );
}

function file({ name, notes, added, removed, lines, left_out }, id) {
  return h(
    "details.panel.file",
    { key: name, open: true },
    h("summary", h("code", name), notes.map((note) => pill(note.replace(/ mode 100644$/, ""))), tally(added, removed)),
    lines.length > 0 && h("table.diff", { "aria-label": `Changes to ${name}` }, h("tbody", lines.map(row))),
    left_out > 0 && h("p.notice", `${plural(left_out, "more line")} did not fit: `, h("code", `helmctl diff ${id}`), " shows all."),
  );
}

function row([kind, old, now, text]) {
  const sign = "+-".includes(kind) && [h("span", { "aria-hidden": "true" }, kind), unseen(KINDS[kind])];
  return h("tr", { class: KINDS[kind] }, h("td.number", old), h("td.number", now), h("td.sign", sign), h("td", text));
}
