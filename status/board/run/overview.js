// The proof square, the verdicts and the task.

import { h } from "../dom.js";
import { facts, icon, panel, pill, prose, time, unseen, withCode } from "../parts.js";
import { speaksFor } from "../results.js";
import { spotlight } from "../spotlight.js";
import { page, runHref } from "../state.js";
import { EVIDENCE, STAGES, capital, count, duration, moment, plural, sentence, short, spaced } from "../words.js";
import { pins } from "./pins.js";

// Each cell's name, whether it should be green, and why it may not have run.
const CELLS = {
  baseline: ["Old tests, old code", null, "no baseline was taken"],
  old_tests_new_code: ["Old tests, new code", true, "it runs only if old tests changed"],
  new_tests_old_code: ["New tests, old code", false, "it runs only if there are new tests"],
  must_pass: ["New tests, new code", true, ""],
};
const MOST_TESTS = 8;

export const overview = (run) => [proof(run), review(run), pins(run), caveats(run), task(run)];

const tests = (names) =>
  h("ul.tests", names.slice(0, MOST_TESTS).map((name) => h("li", h("code", name))), names.length > MOST_TESTS && h("li.muted", `and ${names.length - MOST_TESTS} more`));

const hasEnded = ({ state }) => ["merged", "unchanged", "cancelled"].includes(state);
const earlier = (status) => h("p", hasEnded(status) ? "There is none for the run's last commit." : "The run's next commit will be judged afresh.");
const noneYet = (status, how) => (hasEnded(status) ? "The run ended without one." : `None yet. ${how}`);

export const receiptLabel = ({ cell }) => CELLS[cell]?.[0] ?? capital(spaced(cell));

function proof({ status, receipts }) {
  const found = status.proof;
  if (!found) {
    const why = status.unproved ? "There is none, as the packet has no test command." : noneYet(status, "Helm runs the suite itself, once the change is written.");
    return panel("Proof", null, h("p.muted", why));
  }
  if (!speaksFor(found, status, found.passed)) {
    const ended = found.passed ? "passed" : `failed: ${found.reason}`;
    return panel("Proof", pill("Not for this commit"), earlier(status), h("p.muted", "The proof of ", h("code", short(found.commit)), " ", withCode(ended), "."));
  }
  const listed = receipts.length > 0 && h("details", h("summary", plural(receipts.length, "receipt")), h("ul.rows", receipts.map((each) => receipt(each, status.id))));
  if (found.untested || found.lint?.some((each) => !each.passed && !each.failed_before)) {
    const why = found.untested ? "No test ran, as the packet has no test command." : "The suite runs once lint passes.";
    return panel("Proof", found.passed ? pill("Lint only", "ask") : pill("Failed", "bad"), lint(found, receipts, status.id), h("p.muted", why), listed);
  }
  const flagged = found.passed && found.flags.length > 0;
  return panel(
    "Proof",
    pill(flagged ? `Passed, with ${plural(found.flags.length, "flag")}` : found.passed ? "Passed" : "Failed", flagged ? "ask" : found.passed ? "good" : "bad"),
    square(found, receipts, status.id),
    found.passed ? h("p", h("b", "Evidence: "), `${EVIDENCE[found.evidence]}.`) : h("p", h("b", "Why it failed: "), withCode(found.reason ?? "")),
    tests((found.passed ? found.red_to_green : found.failing) ?? []),
    probes(found),
    lint(found, receipts, status.id),
    found.tolerated?.length > 0 && [h("p", "Failed, as the packet allows:"), tests(found.tolerated)],
    found.flags.map((flag) => h("div.notice", h("p", icon("flag"), h("b", ` ${spaced(flag.code)}: `), withCode(flag.message)), tests(flag.tests))),
    found.notes?.map((text) => h("p.muted", withCode(sentence(text)))),
    listed,
  );
}

function probes({ functions = [], survivors = [] }) {
  const unchecked = functions.filter((each) => each.result !== "checked");
  const checked = functions.length - unchecked.length;
  const verb = checked === 1 || functions.length === 1 ? "is" : "are";
  return [
    functions.length > 0 && h("p", h("b", "Probes: "), `${checked} of ${plural(functions.length, "changed function")} ${verb} checked by tests.`),
    unchecked.slice(0, MOST_TESTS).map((each) => h("p", h("code", each.name), ` in ${each.file}: `, withCode(`${each.why}.`))),
    unchecked.length > MOST_TESTS && h("p.muted", `and ${unchecked.length - MOST_TESTS} more`),
    survivors.length > 0 && [h("p", h("b", "Survivors: "), "Helm put in these faults, and the nearest tests still passed. That blocks nothing."), tests(survivors.map((each) => `${each.file}:${each.line}: ${each.change}`))],
  ];
}

function lint(found, receipts, id) {
  const line = (each) => {
    const ran = receipts.find((receipt) => receipt.id === each.receipt);
    const said = each.passed ? "Passed" : sentence(each.outcome) + (each.failed_before ? ", as it does on the target, so it does not block" : "");
    const tone = each.passed ? "good" : each.failed_before ? "ask" : "bad";
    return h("li", { class: tone }, icon(each.passed ? "check" : "cross"), h("span", h("code", each.command), h("small", said, ran?.file && [" · ", logLink(ran, id, each.command)])));
  };
  return found.lint?.length > 0 && h("div", h("h3", "Lint"), h("ul.checks", found.lint.map(line)));
}

const isGreen = (receipt) => receipt.exit_code === 0 && !receipt.failed && !receipt.timed_out;
const logLink = (receipt, id, label) => receipt.file && h("a", { href: runHref(id, "logs", { file: receipt.file }) }, "Log", unseen(` of ${label}`));

function outcome(receipt) {
  if (receipt.timed_out) return "Timed out";
  if (receipt.setup_failed) return "Set-up failed";
  if (receipt.rewritten?.length > 0) return `Rewrote ${plural(receipt.rewritten.length, "file")}`;
  const counts = ["failed", "passed", "skipped"].filter((kind) => receipt[kind]).map((kind) => `${count(receipt[kind])} ${kind}`);
  return counts.join(", ") || `Exit code ${receipt.exit_code}`;
}

function square(found, receipts, id) {
  const cell = (name) => {
    const [label, wanted, absent] = CELLS[name];
    const receipt = receipts.find((each) => each.cell === name);
    if (!receipt) return h("td.absent", h("b", "Not run"), h("small", found.passed || name === "baseline" ? absent : "the proof failed first"));
    const green = isGreen(receipt);
    const fine = name === "must_pass" ? found.passed : green === wanted;
    const remark = wanted === null ? "the baseline" : wanted ? (green ? "as it should" : "it should pass") : green ? "so it shows nothing" : "fails, as it should";
    const tone = wanted === null ? "quiet" : fine ? "good" : wanted ? "bad" : "quiet";
    return h("td", { class: tone }, h("b", outcome(receipt)), h("small", remark), h("small", duration(receipt.seconds), receipt.file && " · ", logLink(receipt, id, label)));
  };
  const column = (label, commit) => h("th", { scope: "col" }, label, " ", commit && h("code", short(commit)));
  const row = (label, ...cells) => h("tr", h("th", { scope: "row" }, label), cells.map(cell));
  return h(
    "table.square",
    h("thead", h("tr", h("td"), column("Old code", found.base), column("New code", found.commit))),
    h("tbody", row("Old tests", "baseline", "old_tests_new_code"), row("New tests", "new_tests_old_code", "must_pass")),
  );
}

function receipt(each, id) {
  const label = receiptLabel(each);
  const listed = facts([
    ["Command", h("code", each.command)],
    ["Result", `${outcome(each)}; exit code ${each.exit_code}, in ${duration(each.seconds)}`],
    ["Tree", h("code", each.tree.slice(0, 12))],
    ["When", `${moment(each.at * 1000)}${each.reused ? ", and reused since" : ""}`],
    ["Log's SHA-256", h("code", each.log_sha256.slice(0, 16))],
    ["Left running", each.leftovers > 0 && `${plural(each.leftovers, "process", "processes")}, which Helm ended`],
  ]);
  return h("li", { key: each.id }, h("div", h("b", label), listed), logLink(each, id, label));
}

function review({ status, verdict, reviews, packet, reverts }) {
  const last = verdict ?? status.verdict;
  if (!last) return panel("Review", null, h("p.muted", reverts ? "A revert has no reviewer: you approve it." : noneYet(status, "A fresh, read-only session reviews the proved commit.")));
  const approved = last.verdict === "approve";
  const findings = verdict?.findings.length > 0 && h("ul.rows", verdict.findings.map(finding));
  if (!speaksFor(last, status, approved)) {
    const said = [`The reviewer ${approved ? "approved" : "wanted a fix of"} `, h("code", short(last.commit)), ". ", verdict && withCode(verdict.summary)];
    return panel("Review", pill("Not for this commit"), earlier(status), h("p.muted", said), !approved && findings);
  }
  const before = verdict ? reviews.slice(0, -1) : reviews;
  const check = (good, text, why) =>
    h("li", { class: good ? "good" : "bad" }, icon(good ? "check" : "cross"), h("span", unseen(good ? "Yes: " : "No: "), withCode(text), why && h("small", withCode(why))));
  return panel(
    "Review",
    pill(`${approved ? "Approved" : "Wants a fix of"} ${short(last.commit)}`, approved ? "good" : "bad"),
    verdict && [
      h("p", withCode(verdict.summary)),
      h(
        "ul.checks",
        verdict.criteria.map((each, n) => check(each.met, packet.success_criteria[n] ?? `Criterion ${n + 1}`, each.evidence)),
        verdict.flags.map((each) => check(each.justified, `The flag \`${each.id}\` is ${each.justified ? "" : "not "}justified`, each.why)),
      ),
      findings,
      verdict.models.length > 0 && h("p.muted", `Reviewed by ${verdict.models.join(", ")}`),
    ],
    before.length > 0 &&
      h("details", h("summary", plural(before.length, "earlier verdict")), h("ul.rows", before.map((each) => h("li", h("div", withCode(sentence(each.text))), time(each.at))))),
  );
}

function finding({ file, line, severity, text }) {
  const place = file && h("code", line ? `${file}:${line}` : file);
  return h("li", h("div", h("p", pill(severity, severity === "blocker" ? "bad" : "quiet"), " ", place), h("p", withCode(text))));
}

function caveats({ status }) {
  const item = ({ stage, text }) => h("li", h("b", `${STAGES[stage] ?? stage}: `), withCode(text));
  return status.caveats?.length > 0 && panel("Caveats", null, h("ul.notes", status.caveats.map(item)));
}

function task({ packet, status }) {
  if (!packet) return panel("Task", null, h("p.muted", status.fleet ? "Its packet is on another machine of the fleet." : "Its record cannot be read. `helmctl doctor` checks the store."));
  const { find, at } = page.route.query;
  const list = (label, items) => items.length > 0 && h("div", { key: label }, h("h3", label), h("ul.notes", items.map((item) => h("li", withCode(item)))));
  return panel(
    "Task",
    null,
    h(
      "div.stack",
      spotlight(!at && find),
      packet.task.length > 0 && prose(packet.task),
      list("Success criteria", packet.success_criteria),
      list("Constraints", packet.constraints),
      list("Later instructions", packet.instructions.map((each) => each.split("\nThe options were:")[0])),
    ),
  );
}
