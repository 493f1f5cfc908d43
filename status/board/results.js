// A result belongs to what it was made for: a commit, a query, a task. It is shown only while that still holds.

import { get } from "./api.js";

const WRITING = ["implementation", "testing"];

export const isAbout = (subject, wanted) => JSON.stringify(subject) === JSON.stringify(wanted);

/** A route's answer, asked for again only when its `subject` changes. A visit keeps one at a time. */
export async function loaded(visit, path, subject) {
  if (!isAbout(visit.kept?.subject, [path, subject])) visit.kept = { subject: [path, subject], value: await get(path) };
  return visit.kept.value;
}

/** Whether a proof or a verdict is true of the run as it is. While agents write, only one that failed is. */
export const speaksFor = ({ commit }, { head, stage }, favourable) => commit === head && !(favourable && WRITING.includes(stage));
