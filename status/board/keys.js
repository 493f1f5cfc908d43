// Keyboard shortcuts. None of them changes a run.

import { h } from "./dom.js";
import { choice } from "./parts.js";
import { href, page, settings, show } from "./state.js";

const KEYS = {
  j: ["Next run", () => step(1)],
  k: ["Previous run", () => step(-1)],
  "/": ["Filter, search or chat", () => document.querySelector("[data-slash]")?.focus()],
  b: ["The board", () => location.assign(href("/"))],
  n: ["A new run", () => location.assign(href("/new"))],
  "?": ["This list", showKeys],
};

function step(by) {
  const cards = [...document.querySelectorAll("[data-card]")];
  const at = cards.indexOf(document.activeElement);
  cards[at < 0 ? 0 : at + by]?.focus();
}

export function showKeys() {
  const rows = [...Object.entries(KEYS).map(([key, [what]]) => [key, what]), ["Ctrl Enter", "Send the form"], ["Esc", "Leave a field"]];
  // Speech input types letters by accident, so they can be turned off.
  const toggle = (event) => {
    settings.set("keys_off", !event.target.checked);
    showKeys();
  };
  const body = [
    h("dl.facts", rows.map(([key, what]) => h("div", h("dt", h("kbd", key)), h("dd", what)))),
    choice("keys", "Use the one-key shortcuts", !settings.get("keys_off"), toggle, "checkbox"),
  ];
  show({ dialog: { title: "Keyboard shortcuts", body } });
}

export function onKey(event) {
  if (page.dialog || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.target.matches("input, textarea, select")) {
    if (event.key === "Escape") event.target.blur();
  } else if (Object.hasOwn(KEYS, event.key) && !settings.get("keys_off")) {
    event.preventDefault();
    KEYS[event.key][1]();
  }
}
