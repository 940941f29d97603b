// Workers, with their health and last error.

import { get } from "./api.js";
import { card, el, empty, heading, layOut, name, pager, pill, table, update } from "./dom.js";
import * as format from "./format.js";
import { keepCurrent } from "./live.js";
import { linkTo } from "./route.js";

function activity({ running }) {
  if (!running) return "";
  const { search, context, purpose, started_at } = running;
  const link = purpose !== "history" && linkTo({ search });
  return [name(`${purpose} in ${context}`, link), el("small", `since ${format.moment(started_at)}`)];
}

function lastError({ health, last_error, last_error_at }) {
  if (last_error === null) return el("span.muted", "none");
  const when = el("small", format.moment(last_error_at));
  if (!["idle", "busy"].includes(health)) return el("div.message", when, el("p", last_error));
  return el("div.message.past", when, el("small", ", recovered since"), el("p", last_error));
}

const COLUMNS = [
  { title: "Worker", show: (worker) => name(worker.name) },
  { title: "Health", show: ({ health }) => pill(health) },
  { title: "Running", show: activity },
  { title: "Tasks", show: ({ tasks }) => name(tasks.join(", ")) },
  { title: "Last seen", show: ({ last_seen_at }) => format.moment(last_seen_at) },
  { title: "Last error", show: lastError },
];

export async function workersPage(main, { cursor }, signal) {
  const list = card(null);
  layOut(main, heading("Workers", "The simulators, robots and people that run rollouts."), list);
  const draw = ({ items, next }) => {
    const none = empty("No workers yet", "A search waits until one is running.", "evis worker");
    update(list, items.length ? table(COLUMNS, items) : none, pager(next));
  };
  await keepCurrent(() => get(["workers"], { cursor, limit: 100 }, signal), draw, signal);
}
