// The pieces that several views share.

import { h } from "./dom.js";
import { drafts, page, setQuery } from "./state.js";
import { moment, projectName, relative, sentence, standing } from "./words.js";

const ICONS = {
  check: "M3 8.500l3.200 3.200L13 4.800",
  cross: "M4 4l8 8M12 4l-8 8",
  plus: "M8 3v10M3 8h10",
  pause: "M5.500 4v8M10.500 4v8",
  flag: "M4 14V2.500h8l-2 3 2 3H4",
  arrow: "M3 8h10M9 4l4 4-4 4",
  back: "M13 8H3M7 4L3 8l4 4",
  out: "M6 3.500h6.500V10M12.500 3.500L4 12",
  dash: "M4 8h8",
  theme: "M8 2a6 6 0 100 12A6 6 0 008 2v12M8 5h4.500M8 8h6M8 11h4.500",
};

export const icon = (name) => h("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": "true" }, h("path", { d: ICONS[name] }));
export const pill = (label, tone = "quiet") => h("span.pill", { class: tone }, label);
export const statePill = (status) => pill(...standing(status));
export const time = (at) => at && h("time", { datetime: at, title: moment(at) }, relative(at));
export const unseen = (text) => h("span.unseen", text);
export const empty = (title, ...hints) => h("div.empty", h("strong", title), hints.map((hint) => h("p", withCode(hint))));
export const meta = (...items) => h("p.meta", items.filter(Boolean).map((item) => h("span", item)));
export const heading = (title, ...tools) => h("div.heading", h("h1", title), h("div.tools", tools));

export function panel(title, aside, ...body) {
  return h("section.panel", { key: title, "aria-label": title }, h("header", h("h2", title), aside), body);
}

/** Helm's messages put commands in backticks. */
export const withCode = (text) => text.split(/`([^`\n]+)`/).map((part, n) => (n % 2 ? h("code", part) : part));

/** A message names other runs by id. `show` gets each id that `tasks` has, with its task. */
export const withTasks = (text, tasks, show) =>
  withCode(text).map((part) => (part.tag ? part : part.split(/([\w.-]*\w)/).map((word) => (Object.hasOwn(tasks, word) ? show(word, tasks[word]) : word))));

/** A region that scrolls must take the keyboard's focus. */
export const scrolls = (label, more) => ({ tabindex: 0, role: "group", "aria-label": label, ...more });

export function outside(address, label) {
  if (!/^https?:\/\//i.test(address ?? "")) return null;
  return h("a", { href: address, target: "_blank", rel: "noopener noreferrer" }, label);
}

/** The server's tree of Markdown. */
export const prose = (tree) => h("div.prose", tree.map(proseNode));

function proseNode(node) {
  if (typeof node === "string") return node;
  const [tag, attributes, inner] = node;
  const children = inner.map(proseNode);
  if (tag === "a") return outside(attributes.href, children);
  if (tag === "table") return h("div.wide", scrolls("Table"), h("table", children));
  return h(tag, { start: attributes.start }, children);
}

export function problem(failure, props = {}) {
  const lines = failure?.errors.map((error) =>
    h("p", h("strong", withCode(sentence(error.message.replace(/^--(?=\w+: )/, "")))), error.next_step && h("span", withCode(sentence(error.next_step)))),
  );
  return lines && h("div.problem", { role: "alert", ...props }, lines);
}

export function form(selector, submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  const onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.currentTarget.requestSubmit();
  };
  return h(selector, { onsubmit, onkeydown }, children);
}

/** A field whose text lives in `drafts`, so that no update, other page or reload loses it. */
export function input(tag, draft, { initial = "", ...props } = {}) {
  const oninput = (event) => {
    drafts.set(draft, event.target.value);
    page.draw();
  };
  return h(tag, { key: draft, value: drafts.get(draft) ?? initial, oninput, autocomplete: "off", ...props });
}

export function labelled(label, control, hint) {
  return h("div.field", { key: label }, h("label", h("span", label), control), hint && h("small", withCode(sentence(hint))));
}

export function choice(name, label, checked, onchange, type = "radio") {
  return h("label.choice", h("input", { type, name, checked, onchange }), h("div", label));
}

export function picker(label, name, chosen, options) {
  const onchange = (event) => setQuery({ [name]: event.target.value });
  const listed = options.map(([value, text]) => h("option", { key: value, value }, text));
  return h("select", { key: name, "aria-label": label, value: chosen ?? "", onchange }, listed);
}

export function projectPicker(projects, chosen, none = "All projects", noneValue = "") {
  const all = [...new Set([...projects, chosen].filter(Boolean))];
  return picker("Project", "project", chosen ?? noneValue, [[noneValue, none], ...all.map((path) => [path, projectName(path, all)])]);
}

export function tile(label, figure, remark, tone) {
  return h("div.tile", { key: label, class: tone }, h("dt", label), h("dd.figure", figure), h("dd.remark", remark));
}

export const meter = (share, tone) => h("span.meter", { class: tone, vars: { share: Math.min(1, share || 0) } }, h("span"));

/** Each row is a name, an amount and its text. */
export function bars(rows) {
  const most = Math.max(...rows.map(([, amount]) => amount));
  return h("ul.bars", rows.map(([name, amount, text]) => h("li", { key: name }, h("span", { title: name }, name), meter(amount / most), h("b", text))));
}

export const facts = (pairs) =>
  h("dl.facts", pairs.filter(([, value]) => value).map(([name, value]) => h("div", { key: name }, h("dt", name), h("dd", value))));
