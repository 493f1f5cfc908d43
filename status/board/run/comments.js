// A person's comments on lines of the diff. They are drafts until they are sent together, as one follow-up.

import { button } from "../action.js";
import { h } from "../dom.js";
import { form, input } from "../parts.js";
import { drafts, page } from "../state.js";
import { plural, short } from "../words.js";
import { send, spends } from "./send.js";

// A place is a `commit`, a `file`, a `line`, the `code` on it, and whether the change `removed` it.
const keyOf = ({ commit, file, line, removed }) => `comment:${commit}:${file}:${removed ? "-" : "+"}${line}`;
const placesOf = (id) => drafts.get(`${id}:comments`) ?? [];
const where = ({ file, line, removed }) => `${removed ? "removed line" : "line"} ${line} of ${file}`;

export const commentsOf = (id) => placesOf(id).map((place) => ({ ...place, text: drafts.get(`${id}:${keyOf(place)}`)?.trim() }));

export function begin(id, place) {
  if (!placesOf(id).some((each) => keyOf(each) === keyOf(place))) drafts.set(`${id}:comments`, [...placesOf(id), place]);
  page.draw();
  document.getElementById(encodeURIComponent(keyOf(place)))?.focus();
}

function discard(id, place) {
  drafts.set(`${id}:comments`, placesOf(id).filter((each) => keyOf(each) !== keyOf(place)));
  drafts.drop(`${id}:${keyOf(place)}`);
  page.draw();
}

/** Its reader starts with an empty context, and the line may have moved by then, so each quotes its code. */
const worded = (each) => `On ${where(each)}, at ${short(each.commit)}:\n> ${each.code.trim()}\n\n${each.text}`;

export function commentForm(place, run) {
  const { status, actions } = run;
  const [key, all] = [keyOf(place), commentsOf(status.id)];
  const written = all.filter((each) => each.text);
  const submit = () => send(status, "revise", { text: written.map(worded).join("\n\n") }, "It goes back to work.", ["comments", ...all.map(keyOf)], key);
  const label = written.length > 1 ? `Send ${plural(written.length, "comment")} as a follow-up` : "Send as a follow-up";
  const field = { id: encodeURIComponent(key), rows: 2, required: true, "aria-label": `Your comment on ${where(place)}`, placeholder: "What should change here?" };
  return form(
    "form.stack",
    submit,
    input("textarea", `${status.id}:${key}`, field),
    h(
      "div.buttons",
      h("button", { type: "button", onclick: () => discard(status.id, place) }, "Discard"),
      actions.includes("revise") ? button(label, key, { style: "primary", cost: spends(run) }) : h("small", "The run takes no follow-up now."),
    ),
  );
}

/** A comment whose line is no longer in the diff keeps its text. */
export function strandedComment(place, run) {
  const about = h("p", `Your unsent comment on ${where(place)}, at `, h("code", short(place.commit)), ":");
  return h("div.panel", { key: keyOf(place) }, about, h("pre.log", place.code), commentForm(place, run));
}
