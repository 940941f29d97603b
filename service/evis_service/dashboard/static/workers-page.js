// Workers, with their health and last error.

import { get } from "./api.js";
import { card, el, empty, fill, heading, name, pager, pill, table } from "./dom.js";
import * as format from "./format.js";
import { keepCurrent } from "./live.js";

function lastError({ last_error, last_error_at }) {
  if (last_error === null) return el("span.muted", "none");
  return el("div.message", el("small", format.moment(last_error_at)), el("p", last_error));
}

const COLUMNS = [
  { title: "Worker", show: (worker) => name(worker.name) },
  { title: "Health", show: ({ health }) => pill(health) },
  { title: "Tasks", show: ({ tasks }) => name(tasks.join(", ")) },
  { title: "Last seen", show: ({ last_seen_at }) => format.moment(last_seen_at) },
  { title: "Last error", show: lastError },
];

export async function workersPage(main, { cursor }, signal) {
  const list = card(null);
  fill(main, heading("Workers", "The simulators, robots and people that run rollouts."), list);
  const draw = ({ items, next }) => {
    const none = empty("No workers yet", "A search waits until one is running.", "evis worker");
    fill(list, items.length ? table(COLUMNS, items) : none, pager(next));
  };
  await keepCurrent(() => get(["workers"], { cursor, limit: 100 }, signal), draw, signal);
}
