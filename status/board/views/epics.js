// Each epic: its tasks with their reasons, in the order in which they need a person, and their graph.

import { nextStep } from "../action.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { empty, heading, icon, meta, meter, outside, scrolls, statePill, withCode } from "../parts.js";
import { runHref } from "../state.js";
import { baseName, dollars, sentence, standing } from "../words.js";

const FINISHED = ["merged", "unchanged", "done"];
const WIDEST_BESIDE = 720; // pixels; a wider graph goes under the tasks
const ON_A_PHONE = 336; // a graph shrinks to fit that, as long as it can be read, and then scrolls
const SMALLEST = 0.75;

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
    h("div.plan", { class: view.layout?.width <= WIDEST_BESIDE && "beside" }, tasks(view), view.layout && graph(view)),
  );
}

const link = (child, props) => (child.run ? h("a", { href: runHref(child.run), ...props }, child.title) : (outside(child.url, child.title) ?? child.title));

/** Each task is in one group. */
function tasks({ children, approval_order: order, offer }) {
  const inOrder = order.map((key) => children.find((child) => child.key === key));
  const others = children.filter((child) => !order.includes(child.key));
  const stuck = others.filter((child) => child.next_action);
  const group = (name, selector, members) => members.length > 0 && h("div", { key: name }, h("h3", name), h(selector, { "aria-label": name }, members.map(task)));
  return h(
    "div.stack",
    group("Needs you", "ul.tasks", stuck),
    group(inOrder.length > 1 ? "Approve in this order" : inOrder[0]?.state === "ready" ? "To approve" : "To approve later", "ol.tasks", inOrder),
    inOrder.some((child) => child.below.length) && h("small", "An approval holds when Helm updates the stack, as long as that task's own diff is unchanged."),
    offer && h("small", withCode(offer)),
    group(stuck.length + inOrder.length ? "The other tasks" : "Tasks", "ul.tasks", others.filter((child) => !child.next_action)),
  );
}

/** A run's own page has its buttons. What is done to the whole epic is a command. */
function task(child) {
  const byCommand = child.next_action.startsWith("helmctl epic");
  const call = child.next_action && !byCommand && !child.next_action.startsWith("it merges by itself") && (child.state === "ready" ? "Review" : "Look");
  return h(
    "li",
    { key: child.key, class: standing(child)[1] },
    h(
      "div",
      h("p", h("b", link(child, { "data-card": true })), " ", statePill(child)),
      h("p.why", withCode(sentence(child.reason))),
      meta(h("code", child.key), child.after.length > 0 && `after ${child.after.join(", ")}`, child.run && dollars(child.cost_usd)),
      byCommand && nextStep(child.next_action),
    ),
    call && h("a.call", { href: runHref(child.run), "aria-label": `${call}: ${child.title}` }, call, icon("arrow")),
  );
}

function graph({ children, title, layout: { width, height, card, centres, edges } }) {
  const px = (number) => `${number}px`;
  const node = (child, place) =>
    h("li.card", { key: child.key, class: standing(child)[1], vars: { x: px(centres[place][0]), y: px(centres[place][1]) } }, h("div.top", statePill(child)), h("h3", { title: child.title }, link(child)));
  return h(
    "div.wide",
    scrolls(`The graph of ${title}`),
    h(
      "div.graph",
      { vars: { width: px(width), height: px(height), "card-width": px(card[0]), "card-height": px(card[1]), fit: Math.min(1, Math.max(SMALLEST, ON_A_PHONE / width)) } },
      h("svg", { viewBox: `0 0 ${width} ${height}`, "aria-hidden": "true" }, edges.map((each) => edge(each, FINISHED.includes(children[each.from].state)))),
      h("ol", children.map(node)),
    ),
  );
}

function edge({ curve: [start, ...rest], tip }, met) {
  const [x, y] = rest.at(-1);
  const [across, down] = [(tip[1] - y) / 2, (x - tip[0]) / 2];
  return h("g", { class: met && "met" }, h("path", { d: `M${start}C${rest.join(" ")}` }), h("polygon", { points: `${tip} ${x + across},${y + down} ${x - across},${y - down}` }));
}
