// A run's diff, with what the proof and the reviewer said of each line.

import { h } from "../dom.js";
import { empty, meta, pill, unseen, withCode } from "../parts.js";
import { note, page } from "../state.js";
import { capital, count, plural, short } from "../words.js";
import { begin, commentForm, commentsOf, strandedComment } from "./comments.js";

const KINDS = { "+": "added", "-": "removed", "@": "hunk" };
const UNCHECKED = { unreached: "No test reaches", stub_passes: "The tests pass with a stub in place of" };

const sums = (added, removed) => h("span.sums", h("span.good", `+${count(added)}`), " ", h("span.bad", `−${count(removed)}`));

export function changes(run) {
  const { diff, status, actions } = run;
  const comments = commentsOf(status.id);
  const stranded = comments.filter((each) => each.commit !== diff.head).map((each) => strandedComment(each, run));
  if (diff.unavailable) return [stranded, empty("The diff is not here", diff.unavailable)];
  if (!diff.files.length) return [stranded, empty("No change is committed", "The diff shows here with the implementation stage's first commit.")];
  const sum = (name) => diff.files.reduce((total, file) => total + file[name], 0);
  const marks = marksOn(diff.head, run);
  const own = (things, file) => things.filter((each) => each.file === file.name);
  const current = comments.filter((each) => each.commit === diff.head);
  return h(
    "div.stack",
    meta(
      plural(diff.files.length, "file"),
      sums(sum("added"), sum("removed")),
      [h("code", short(diff.base)), " to ", h("code", short(diff.head))],
      actions.includes("revise") && "Press a line's number to comment on it.",
    ),
    stranded,
    marks.filter((each) => !diff.files.some((file) => file.name === each.file)).map((each) => mark(each, true)),
    diff.files.map((each) => file(each, own(marks, each), own(current, each), run)),
  );
}

/** Lines are numbered for one commit, so what was said of another is left out. */
function marksOn(commit, { status, verdict }) {
  const proof = status.proof?.commit === commit ? status.proof : {};
  const findings = verdict?.commit === commit ? verdict.findings : [];
  const unchecked = (proof.functions ?? []).filter((each) => Object.hasOwn(UNCHECKED, each.result));
  return [
    ...findings.map((each) => ({ ...each, label: capital(each.severity), tone: each.severity === "blocker" ? "bad" : "busy" })),
    ...unchecked.map((each) => ({ ...each, label: "Unchecked", tone: "bad", text: `${UNCHECKED[each.result]} \`${each.name}\`.` })),
    ...(proof.survivors ?? []).map((each) => ({ ...each, label: "Survivor", tone: "ask", text: `No test noticed when Helm put a fault here: \`${each.change}\`` })),
  ];
}

function mark({ file, line, label, tone, text }, withPlace) {
  const place = withPlace && file && [h("code", line ? `${file}:${line}` : file), " "];
  return h("p.mark", { class: tone }, h("b", label), h("span", place, withCode(text)));
}

function file(changed, marks, comments, run) {
  const { name, notes, added, removed, lines, left_out, lock_file } = changed;
  const open = page.visit.unfolded?.[name] ?? (!lock_file || marks.length + comments.length > 0);
  const ontoggle = ({ target }) => target.open !== open && note({ unfolded: { ...page.visit.unfolded, [name]: target.open } });
  const labels = [...notes.map((each) => each.replace(/ mode 100644$/, "")), ...(lock_file ? ["lock file"] : [])];
  const unplaced = marks.filter((each) => !each.line || !lines.some(([, , now]) => now === each.line));
  const asides = ([kind, old, now]) => {
    const here = now ? marks.filter((each) => each.line === now) : [];
    const comment = comments.find((each) => (each.removed ? kind === "-" && each.line === old : each.line === now));
    return (here.length > 0 || comment) && h("tr.aside", { key: `${old} ${now}` }, h("td", { colspan: 4 }, here.map((each) => mark(each)), comment && commentForm(comment, run)));
  };
  return h(
    "details.panel.file",
    { key: name, open, ontoggle },
    h("summary", h("code", name), labels.map((each) => pill(each)), marks.length > 0 && pill(plural(marks.length, "remark"), "ask"), sums(added, removed)),
    open && [
      unplaced.map((each) => mark(each, true)),
      lines.length > 0 && h("table.diff", { "aria-label": `Changes to ${name}` }, h("tbody", lines.map((line, n) => [keptRow(changed, n, run), asides(line)]))),
      left_out > 0 && h("p.notice", `${plural(left_out, "more line")} did not fit: `, h("code", `helmctl diff ${run.status.id}`), " shows all."),
    ],
  );
}

const rows = new WeakMap();

/** Each key that is typed draws the page, and there may be thousands of lines. */
function keptRow({ name, lines, colours }, n, { status, diff, actions }) {
  const [line, open] = [lines[n], actions.includes("revise")];
  if (rows.get(line)?.open !== open) {
    const place = { commit: diff.head, file: name, line: line[2] ?? line[1], removed: line[0] === "-", code: line[3] };
    rows.set(line, { open, row: row(line, colours?.[n], open && (() => begin(status.id, place))) });
  }
  return rows.get(line).row;
}

function row([kind, old, now, text], spans, onclick) {
  const isChange = "+-".includes(kind);
  const sign = isChange && [h("span", { "aria-hidden": "true" }, kind), unseen(KINDS[kind])];
  const label = `Comment on ${kind === "-" ? `removed line ${old}` : `line ${now}`}`;
  const number = onclick && kind !== "@" ? h("button", { onclick, "aria-label": label, tabindex: isChange ? null : -1 }, now ?? h("span.gone", old)) : (now ?? h("span.gone", old));
  return h("tr", { class: KINDS[kind] }, h("td.number.old", old), h("td.number", number), h("td.sign", sign), h("td.code", coloured(text, spans)));
}

/** The lengths no longer fit a line that was redacted or cut, which then stays plain. */
function coloured(text, spans) {
  const characters = [...text];
  if (spans?.reduce((sum, [, length]) => sum + length, 0) !== characters.length) return text;
  return spans.map(([kind, length]) => {
    const part = characters.splice(0, length).join("");
    return kind ? h("span", { class: kind }, part) : part;
  });
}
