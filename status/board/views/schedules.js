// Each schedule: when it fires next, and the runs that it made.

import { act, button } from "../action.js";
import { get, post } from "../api.js";
import { h } from "../dom.js";
import { empty, facts, heading, statePill, time, withCode } from "../parts.js";
import { may, runHref } from "../state.js";
import { baseName, count, moment, sentence } from "../words.js";

export const live = true;
export const load = () => get("schedules");
export const title = () => "Schedules";

export function render(schedules) {
  const none = empty("No schedules yet", "A schedule starts a packet once, at an interval, or by a cron line.", "`helmctl schedule --help` shows how to add one.");
  return h("div.narrow", heading("Schedules"), schedules.length ? schedules.map(schedule) : none);
}

function schedule(view) {
  const runs = view.runs.slice(0, 6).map((id) => h("a", { href: runHref(id), "data-card": true }, id));
  return h(
    "section.panel",
    { key: view.id, "aria-label": view.id },
    h("header", h("h2", view.task), statePill(view)),
    view.note && h("p.notice", withCode(sentence(view.note))),
    facts([
      ["Name", h("code", view.id)],
      ["Project", baseName(view.project)],
      ["When", view.when],
      ["Next", view.next_at && [time(view.next_at), h("span.muted", ` (${moment(view.next_at)})`)]],
      ["Runs started", `${count(view.count)}${view.max_count ? ` of ${count(view.max_count)}` : ""} so far`],
      ["Latest runs", runs.length > 0 && h("span.buttons", runs)],
      ["Paid by", view.payer],
    ]),
    view.state !== "finished" && may("steer") && h("div.buttons", toggle(view)),
  );
}

function toggle({ id, state }) {
  const [label, verb, said] = state === "active" ? ["Pause", "pause", "Paused."] : ["Resume", "resume", "Resumed."];
  const onclick = () =>
    act(id, async () => {
      await post(`schedules/${encodeURIComponent(id)}/${verb}`);
      return said;
    });
  return button(label, id, { onclick, cost: verb === "resume" && "Spends money each time that it starts a run." });
}
