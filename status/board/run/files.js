// A run's artifacts or logs: the list, and the one that is chosen.

import { h } from "../dom.js";
import { empty, panel, problem, prose, scrolls } from "../parts.js";
import { page, runHref } from "../state.js";
import { bytes } from "../words.js";

const NOTHING = {
  artifacts: ["No artifacts yet", "Each stage's final message is saved here."],
  logs: ["No logs", "Sessions and suites write theirs here. `helmctl clean` removes old ones."],
};

const label = (name) => name.slice(name.indexOf("/") + 1);
const isProse = (file) => file.name.endsWith(".md");

export function filesIn({ files }, tab) {
  const found = files.filter((file) => file.name.startsWith(`${tab}/`) && file.size > 0);
  // Not by time, for a list that changed its order at each write could not be used.
  const rank = (file) => (isProse(file) ? file.at : Number.MAX_SAFE_INTEGER);
  return found.sort((a, b) => rank(a) - rank(b) || a.name.localeCompare(b.name));
}

/** With none named, the first that was shown stays, whatever is written later. */
export function chosenFile(run, tab, name) {
  const files = filesIn(run, tab);
  const wanted = name ?? page.visit[`first ${tab}`];
  const file = run.files.find((each) => each.name === wanted) ?? (name ? { name } : files[0]);
  return Object.hasOwn(NOTHING, tab) && file;
}

export function shelf(run, tab) {
  const { file, status } = run;
  if (!file) return status.fleet ? empty(`Its ${tab} are not here`, "They are on the machine of the fleet that does the work.") : empty(...NOTHING[tab]);
  page.visit[`first ${tab}`] ??= file.name;
  const link = ({ name, size }) =>
    h("a", { key: name, href: runHref(status.id, tab, { file: name }), "aria-current": name === file.name && "true" }, h("span", label(name)), h("small", bytes(size)));
  return h("div.shelf", h("nav", { "aria-label": "Files" }, filesIn(run, tab).map(link)), panel(label(file.name), null, content(file, tab)));
}

function content(file, tab) {
  if (file.failure) return problem(file.failure);
  return [
    file.cut && h("p.notice", `This is the ${tab === "logs" ? "end" : "start"} of ${bytes(file.size)}.`),
    file.tree ? prose(file.tree) : h("pre.log", scrolls("The file's text", { follow: tab === "logs" }), file.text || "It is empty."),
  ];
}
