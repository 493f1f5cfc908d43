// Each epic as a graph: a row for each wave, and a line from each prerequisite.

import { get } from "../api.js";
import { h } from "../dom.js";
import { empty, heading, meta, meter, nextStep, outside, scrolls, statePill, withCode } from "../parts.js";
import { runHref } from "../state.js";
import { baseName, dollars, sentence, standing } from "../words.js";

const NODE = 104; // heights in pixels
const GAP = 44;
const FINISHED = ["merged", "unchanged", "done"];

export const live = true;
export const load = () => get("epics");
export const title = () => "Epics";

export function render(epics) {
  const none = empty("No epics yet", "An epic is a set of tasks, each of which starts when those before it have merged.", "`helmctl epic URL` draws one from an issue and its sub-issues, or from a plan file.");
  return [heading("Epics"), epics.length ? h("div.stack", epics.map(epic)) : none];
}

function epic(view) {
  const finished = view.children.filter((child) => FINISHED.includes(child.state)).length;
  return h(
    "section.panel",
    { key: view.id, "aria-label": view.title },
    h("header", h("h2", view.title), statePill(view)),
    meta(
      baseName(view.project),
      `${finished} of ${view.children.length} done`,
      `${dollars(view.cost_usd)} of ${dollars(view.budget_usd)}`,
      `${view.parallel} at a time`,
      view.stack && "stacked",
      outside(view.source, "Parent issue"),
    ),
    meter(finished / view.children.length, "good"),
    !view.children.some((child) => child.next_action === view.next_action) && [
      view.reason && h("p", withCode(sentence(view.reason))),
      view.next_action !== "nothing" && nextStep(view.next_action),
    ],
    summary(view),
    graph(view),
  );
}

/** What `helmctl news` says of it. */
function summary({ children, offer }) {
  const ready = children.filter((child) => child.state === "ready");
  const stuck = children.filter((child) => child.next_action && child.state !== "ready");
  const merged = children.filter((child) => child.state === "merged");
  const group = (name, members, body) => members.length > 0 && h("div", { key: name }, h("h3", name), body);
  const link = (child) => h("a", { href: runHref(child.run) }, child.key);
  const row = (why) => (child) =>
    h("li", { key: child.key }, h("p", link(child), " ", child.title), why(child) && h("p.why", withCode(sentence(why(child)))), nextStep(child.next_action));
  return h(
    "div.summary",
    group("Needs you", stuck, h("ul", stuck.map(row((child) => [child.state, child.note].filter(Boolean).join(": "))))),
    group(ready.length > 1 ? "Ready, in this order" : "Ready", ready, h("ol", ready.map(row((child) => child.caution)))),
    ready.some((child) => child.below.length) && h("p.why", "An approval holds when Helm updates the stack, as long as that task's own diff is unchanged."),
    group("Merged", merged, h("p", merged.map((child, n) => [n > 0 && ", ", link(child)]))),
    offer && h("p.why", withCode(offer)),
  );
}

/** Each child sits near its prerequisites, which keeps most lines from crossing. */
function layout(children) {
  const places = new Map();
  const waves = [];
  for (const child of children) (waves[child.wave] ??= []).push(child);
  const widest = Math.max(1, ...waves.map((wave) => wave.length));
  const pull = ({ after }) => after.reduce((sum, key) => sum + places.get(key).x, 0) / (after.length || 1);
  waves.forEach((wave, row) => {
    wave.sort((a, b) => pull(a) - pull(b));
    wave.forEach((child, n) => places.set(child.key, { x: (n + 0.5 + (widest - wave.length) / 2) / widest, y: row * (NODE + GAP) }));
  });
  return { places, widest, height: Math.max(0, waves.length * (NODE + GAP) - GAP) };
}

function graph({ children, title }) {
  const { places, widest, height } = layout(children);
  const met = new Set(children.filter((child) => FINISHED.includes(child.state)).map((child) => child.key));
  const edge = (from, to) => {
    const [a, b] = [places.get(from), places.get(to)];
    const [left, right, bend] = [a.x * 100, b.x * 100, b.y - GAP / 2];
    return h("path", { class: met.has(from) && "met", d: `M${left} ${a.y + NODE}V${b.y - GAP}C${left} ${bend} ${right} ${bend} ${right} ${b.y}` });
  };
  const edges = children.flatMap((child) => child.after.map((key) => edge(key, child.key)));
  return h(
    "div.wide",
    scrolls(`The graph of ${title}`),
    h(
      "div.graph",
      { vars: { columns: widest, height: `${height}px`, node: `${NODE}px` } },
      h("svg", { viewBox: `0 0 100 ${height}`, preserveAspectRatio: "none", "aria-hidden": "true" }, edges),
      h("ol", children.map((child) => node(child, places.get(child.key)))),
    ),
  );
}

function node(child, { x, y }) {
  const label = child.run ? h("a", { href: runHref(child.run), "data-card": true }, child.title) : (outside(child.url, child.title) ?? child.title);
  return h(
    "li.card",
    { key: child.key, class: standing(child)[1], vars: { x, y: `${y}px` }, title: child.note || null },
    h("div.top", statePill(child), child.run && h("span", dollars(child.cost_usd))),
    h("h3", label),
    h("p.doing", child.key, child.after.length > 0 && `, after ${child.after.join(", ")}`),
  );
}
