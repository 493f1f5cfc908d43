// The one button for every action. It says first what it costs, fires once, and shows how it went.

import { h } from "./dom.js";
import { icon, problem, withCode } from "./parts.js";
import { page, runHref } from "./state.js";
import { sentence } from "./words.js";

const RESULT_MS = 6000;

const pending = new Set();
const outcomes = new Map(); // by the action's name: `said` or `failure`, and the `heading` of the page that it began on
const drawn = new Set(); // the names of the buttons in the drawing that is under way

/** Two runs' pages have buttons of the same names, and an action may end after the person has left. */
const onThisPage = (name) => `${page.route?.view}/${page.route?.id} ${name}`;

export const isBusy = () => pending.size > 0;

/** Without `onclick` it submits its form. `cost` says what a press would spend. */
export function button(label, action, { style, cost, ...props } = {}) {
  const name = onThisPage(action);
  drawn.add(name);
  const { said, failure } = outcomes.get(name) ?? {};
  const id = cost && `cost-${encodeURIComponent(name)}`;
  // Not `disabled`, which would drop the keyboard's focus. `act` ignores a second press.
  const state = { "aria-disabled": pending.has(name) && "true", "aria-describedby": id, "data-action": true };
  return h(
    "div.action",
    { key: name, class: failure && "failed" },
    h("button", { type: props.onclick ? "button" : "submit", class: style, ...state, ...props }, label),
    said && h("span.said", { role: "status" }, icon("check"), said),
    cost && h("small.cost", { id }, cost),
    problem(failure, { mounted: (node) => node.scrollIntoView({ block: "nearest" }) }),
  );
}

/** Runs one action at a time under its name. `work` may return a line that says what happened. */
export async function act(action, work) {
  const name = onThisPage(action);
  if (pending.has(name)) return;
  pending.add(name);
  forgetOutcomes(); // or "Paused." would stand beside "Resumed."
  const heading = document.querySelector("h1")?.textContent;
  page.draw();
  let outcome;
  try {
    outcome = { heading, said: await work() };
  } catch (failure) {
    if (!failure.errors) throw failure;
    outcome = { heading, failure };
  } finally {
    await page.refresh();
    pending.delete(name);
    if (outcome?.said || outcome?.failure) outcomes.set(name, outcome);
    page.draw();
  }
  if (outcome.said) setTimeout(() => outcomes.get(name) === outcome && dismiss(name), RESULT_MS);
}

function dismiss(name) {
  outcomes.delete(name);
  page.draw();
}

export function setFailure(action, failure) {
  if (failure) outcomes.set(onThisPage(action), { failure });
  else outcomes.delete(onThisPage(action));
}

export const forgetOutcomes = () => outcomes.clear();

/** An action often takes its own button away. Its outcome then floats in view. Call this last in a drawing. */
export function strayOutcomes() {
  const strays = [...outcomes].filter(([name]) => !drawn.has(name));
  drawn.clear();
  return strays.map(([name, { heading, said, failure }]) => {
    const whose = heading && !name.startsWith(onThisPage("")) && h("b", `${heading}: `);
    if (said) return h("p", { key: name }, whose, said);
    return h("div.stray", { key: name }, whose, problem(failure), h("button.small", { onclick: () => dismiss(name) }, "Dismiss"));
  });
}

/** By the second click of a double click, or a held key's repeat, another button may lie in the same place. */
export function ignoreRepeats(event) {
  const again = event.detail > 1 || (event.repeat && event.key === "Enter");
  if (!again || !event.target.closest("[data-action], dialog button")) return;
  event.preventDefault();
  event.stopPropagation();
}

/** A next step. If it ends in a command, that can be copied. */
export function nextStep(text) {
  const [, before, command] = (!text.includes("`") && text.match(/^(.*?)(helmctl [^;]*)$/)) || [];
  if (!command) return h("p.next", withCode(sentence(text)));
  const [, run] = command.match(/^helmctl status ([\w-]+)$/) ?? [];
  if (run) return h("p.next", sentence(before), h("a", { href: runHref(run) }, `Open ${run}`));
  const name = `copy:${command}`;
  const copy = () => act(name, () => navigator.clipboard.writeText(command).then(() => "Copied.", () => "Select it to copy it."));
  return h("div.next", h("p", sentence(before), h("code", command)), navigator.clipboard && button("Copy", name, { style: "small", onclick: copy }));
}
