// The reviewer's objections that Helm confirmed with a failing test, and the way to overrule one.

import { button } from "../action.js";
import { h } from "../dom.js";
import { panel, pill, scrolls, withCode } from "../parts.js";
import { speaksFor } from "../results.js";
import { short } from "../words.js";
import { send, spends } from "./send.js";

/** While one holds the run up, they stand with what it needs. */
export const holdsUp = ({ status, actions }) => actions.includes("lift") || status.escalation?.code === "disputed";

export function pins(run) {
  return run.pins.length > 0 && !holdsUp(run) && panel("Pinned objections", null, pinList(run));
}

export const pinList = (run) => h("ul.rows.pins", run.pins.map((each) => pin(each, run)));

function standing({ state, dispute }, status) {
  if (state === "lifted") return pill("Lifted", "ask");
  if (state === "open") return pill(dispute ? "Disputed" : "Must pass", "bad");
  return speaksFor({ commit: status.head }, status, true) ? pill("Passes now", "good") : pill("Must keep passing");
}

function pin(each, run) {
  const { path, objection, failed_on, dispute, upheld, lifted, test } = each;
  const side = (who, text) => text && h("blockquote", h("b", who), h("p.verbatim", withCode(text)));
  const name = `lift:${path}`;
  const lift = () => send(run.status, "lift", { test: path }, "The pin is lifted.", [], name);
  const cost = `Choose this if the test is wrong: it is removed from the branch. ${spends(run)}`;
  return h(
    "li",
    { key: path },
    h(
      "div",
      h("p", standing(each, run.status), " ", withCode(objection)),
      h("small", "Helm saw ", h("code", path), " fail on ", h("code", short(failed_on)), ".", lifted && ` It was lifted ${lifted}.`),
      side("The author disputes it", dispute),
      side("The next reviewer answers", upheld),
      h("details", h("summary", "The test"), h("pre.log", scrolls(path), test)),
      each.state === "open" && run.actions.includes("lift") && button("Lift the pin", name, { onclick: lift, cost }),
    ),
  );
}
