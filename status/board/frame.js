// What surrounds every view: the bar, the notices and the dialog.

import { strayOutcomes } from "./action.js";
import { h } from "./dom.js";
import { showKeys } from "./keys.js";
import { icon, pill, unseen } from "./parts.js";
import { href, may, page, settings, show } from "./state.js";

const PAGES = { "": "Board", epics: "Epics", schedules: "Schedules", memory: "Memory", search: "Search", usage: "Usage", audit: "Audit" };
const THEMES = ["system", "light", "dark"];

const theme = () => settings.get("theme") ?? "system";

export function applyTheme() {
  document.documentElement.dataset.theme = theme();
}

function nextTheme() {
  settings.set("theme", THEMES[(THEMES.indexOf(theme()) + 1) % THEMES.length]);
  applyTheme();
  page.draw();
}

export function frame({ connected, trouble, content }) {
  return h(
    "div.frame",
    h("header.bar", h("button.skip", { onclick: () => document.querySelector("main").focus() }, "Skip to the content"), bar(connected)),
    h("main", { tabindex: -1 }, trouble, content),
    h("div.toast", { role: "status" }, strayOutcomes()),
    page.dialog && dialog(page.dialog),
  );
}

function bar(connected) {
  const { session } = page;
  return [
    h("a.brand", { href: href("/") }, h("img", { src: "/static/icon.svg", alt: "", width: 26, height: 26 }), "Helm"),
    session?.demo && h("span.pill.quiet", { title: "The model is scripted, and its prices are made up. All else is real." }, "Demo", h("span.roomy", ": nothing is spent")),
    session && viewer(session),
    session && navigation(),
    h(
      "div.tools",
      session && h("span.live", { class: connected ? "good" : "bad", role: "status" }, h("span", { class: connected && "roomy" }, connected ? "Live" : "Offline")),
      h("button.plain.roomy", { "aria-label": "Keyboard shortcuts", title: "Keyboard shortcuts", onclick: showKeys }, "?"),
      h("button.plain", { "aria-label": `Theme: ${theme()}`, title: `Theme: ${theme()}`, onclick: nextTheme }, icon("theme")),
      session && may("steer") && h("a.button.primary", { href: href("/new") }, icon("plus"), "New run"),
    ),
  ];
}

const CAN = { look: "read-only", steer: "can steer", approve: "can approve" };

function viewer({ member, role, read_only }) {
  if (!member) return read_only && pill("Read-only");
  return h("span.pill.quiet.viewer", unseen("Signed in as "), h("b", member), h("span", ` · ${CAN[role]}`));
}

function navigation() {
  const here = page.route?.view === "runs" ? "" : page.route?.view;
  const pages = Object.entries(PAGES).filter(([name]) => name !== "search" || may("owner"));
  const links = pages.map(([name, label]) => h("a", { href: href(`/${name}`), "aria-current": name === here && "page" }, label));
  return h("nav", { "aria-label": "Views" }, links);
}

/** `confirm` is a label and what to do. Without it, the dialog only informs. */
function dialog({ title, body, confirm, dismiss = "Close" }) {
  const close = (event) => event.target.closest("dialog").close();
  const agree = (event) => {
    close(event);
    confirm[1]();
  };
  return h(
    "dialog",
    { "aria-label": title, mounted: (node) => node.showModal(), onclose: () => show({ dialog: null }) },
    h("h2", title),
    body,
    h("div.buttons", h("button", { onclick: close }, dismiss), confirm && h("button.danger", { onclick: agree }, confirm[0])),
  );
}
