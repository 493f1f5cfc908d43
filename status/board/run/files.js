// A run's artifacts or logs: the list, and the one that is chosen.

import { h } from "../dom.js";
import { empty, panel, problem, prose, scrolls } from "../parts.js";
import { spotlight } from "../spotlight.js";
import { href, may, page, runHref, setQuery } from "../state.js";
import { bytes } from "../words.js";
import { receiptLabel } from "./overview.js";

const NOTHING = {
  artifacts: ["No artifacts yet", "Each stage's final message is saved here."],
  logs: ["No logs", "Sessions and suites write theirs here. `helmctl clean` removes old ones."],
};

const label = (name) => name.slice(name.indexOf("/") + 1);
const isProse = (file) => file.name.endsWith(".md");
const isStream = (file) => file.name.endsWith(".jsonl");
const receiptFor = ({ receipts }, { name }) => receipts.findLast((each) => each.file === name);

export function filesIn(run, tab) {
  const found = run.files.filter((file) => file.name.startsWith(`${tab}/`) && file.size > 0);
  // Only prose goes by time: the others would change places at each write. The proof's logs come first, raw streams last.
  const rank = (file) => (receiptFor(run, file) ? 0 : isProse(file) ? file.at : isStream(file) ? 2e12 : 1e12);
  return found.sort((a, b) => rank(a) - rank(b) || a.name.localeCompare(b.name));
}

/** With none named, the first that was shown stays, whatever is written later. */
export function chosenFile(run, tab, name, visit) {
  if (!Object.hasOwn(NOTHING, tab)) return null;
  const files = filesIn(run, tab);
  const wanted = name ?? visit[tab];
  const file = run.files.find((each) => each.name === wanted) ?? (name ? { name } : (files.findLast(isProse) ?? files.find((each) => receiptFor(run, each)?.cell === "must_pass") ?? files[0]));
  if (!name) visit[tab] = file?.name;
  return file;
}

export function shelf(run, tab) {
  const { file, status } = run;
  if (!file) return status.fleet ? empty(`Its ${tab} are not here`, "They are on the machine of the fleet that does the work.") : empty(...NOTHING[tab]);
  const sessions = tab === "logs" && may("owner") && h("a", { href: href("/search", { run: status.id }) }, "Read its sessions");
  const link = ({ name, size }) => {
    const receipt = receiptFor(run, { name });
    const props = { key: name, href: runHref(status.id, tab, { file: name }), title: label(name), "aria-current": name === file.name && "true" };
    return h("a", props, h("span", receipt ? receiptLabel(receipt) : label(name)), h("small", bytes(size)));
  };
  return h("div.shelf", h("nav", { "aria-label": "Files" }, filesIn(run, tab).map(link)), panel(label(file.name), sessions, content(file, tab)));
}

function content(file, tab) {
  if (file.failure) return problem(file.failure);
  const again = h("button.small", { onclick: () => setQuery({ again: Date.now() }) }, "Load it again");
  return [
    file.cut && h("p.notice", `This is the ${tab === "logs" ? "end" : "start"} of ${bytes(file.size)}. `, again),
    file.tree ? h("div", spotlight(page.route.query.find, file.name), prose(file.tree)) : h("pre.log", scrolls("The file's text", { follow: tab === "logs", class: isStream(file) && "stream" }), file.text || "It is empty."),
  ];
}
