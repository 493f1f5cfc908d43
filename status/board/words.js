// Numbers, times and names, as a person reads them.

const RELATIVE = new Intl.RelativeTimeFormat("en", { style: "short" });
const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60]];

export const count = (number) => number.toLocaleString("en");
export const plural = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;
export const short = (commit) => commit?.slice(0, 7) ?? "";
export const baseName = (path) => path?.split("/").filter(Boolean).pop() ?? "";
export const spaced = (code) => code.replaceAll("_", " ");
export const sentence = (text) => (/^[a-z]+[ ,:]/.test(text) && !text.startsWith("helmctl") ? capital(text) : text);
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const clock = (at) => new Date(at).toLocaleTimeString([], { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
export const moment = (at) => new Date(at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export function dollars(usd, estimated = false) {
  const amount = usd.toLocaleString("en", { style: "currency", currency: "USD", signDisplay: "negative" });
  return usd > 0 && usd < 0.005 ? "<$0.01" : `${estimated ? "~" : ""}${amount}`;
}

export function duration(seconds) {
  if (seconds < 1) return "<1 s";
  if (seconds < 90) return `${Math.round(seconds)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export function relative(at) {
  const seconds = (new Date(at) - Date.now()) / 1000;
  const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? [];
  if (unit) return RELATIVE.format(Math.round(seconds / size), unit).replace(".", "");
  return seconds > 5 ? "in a moment" : "just now";
}

export function bytes(size) {
  if (size < 1024) return `${size} B`;
  return size < 2 ** 20 ? `${Math.round(size / 1024)} KB` : `${(size / 2 ** 20).toFixed(1)} MB`;
}

/** Two projects with one name are told apart by their folders. */
export function projectName(path, all = []) {
  const twins = all.filter((other) => baseName(other) === baseName(path));
  return twins.length > 1 ? path : baseName(path);
}

const TONES = {
  good: ["merged", "ready", "done", "active"],
  busy: ["running", "next"],
  ask: ["paused", "proposed", "changed", "held"],
  bad: ["escalated", "interrupted"],
};
const ASKS = {
  question: ["Question", "ask"],
  colleague_question: ["Question", "ask"],
  plan: ["Plan to approve", "ask"],
  disputed: ["Disputed", "ask"],
  flags: ["Flagged", "bad"],
  budget_usd: ["Out of budget", "bad"],
  budget_minutes: ["Out of time", "bad"],
};

/** A state's label and tone. */
export function standing({ state, escalation, approved_by }) {
  if (state === "ready" && approved_by) return ["Approved", "good"];
  if (state === "escalated" && Object.hasOwn(ASKS, escalation?.code)) return ASKS[escalation.code];
  return [capital(state), Object.keys(TONES).find((tone) => TONES[tone].includes(state)) ?? "quiet"];
}

/** Why a run has stopped or waits, without the preamble that a log line needs. */
export function reason({ escalation, blockers }) {
  if (escalation?.code === "plan") return "Read the plan, edit it if you like, and approve it.";
  return sentence((escalation ?? blockers[0])?.message.replace(/^\w+ asks \(\w+\): /, "") ?? "");
}

export const STAGES = {
  prepare: "Prepare",
  discovery: "Discovery",
  planning: "Planning",
  implementation: "Implementation",
  testing: "Testing",
  prove: "Proof",
  pr: "Pull request",
  review: "Review",
  merge: "Merge",
};

export const EVIDENCE = {
  red_to_green: "a test went from red to green",
  import_only: "the new tests failed on the old code only because they could not load or find a new name",
  none: "no test went from red to green",
};
