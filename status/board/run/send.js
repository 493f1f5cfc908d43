// Sends an action on a run, and says what it would cost.

import { act } from "../action.js";
import { post } from "../api.js";
import { drafts } from "../state.js";
import { dollars } from "../words.js";

/**
 * `said` is the result, or a function that makes it from the reply. The drafts that the action used are dropped
 * only once it has worked. `name` is the button's, where several buttons lead to one route.
 */
export function send(status, route, body, said, used = [], name = route) {
  return act(name, async () => {
    const reply = await post(`runs/${status.id}/${route}`, body);
    drafts.drop(...used.map((draft) => `${status.id}:${draft}`));
    return typeof said === "function" ? said(reply) : said;
  });
}

/** For a button that sets agents to work. A revert has none. */
export function spends({ status, reverts }, budget = status.budget.usd) {
  return !reverts && `Spends money, up to ${dollars(Math.max(0, budget - status.cost_usd))} more.`;
}
