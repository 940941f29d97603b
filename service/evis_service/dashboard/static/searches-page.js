// The list of searches, newest first.

import { get, taskNames } from "./api.js";
import {
  card,
  el,
  empty,
  field,
  heading,
  layOut,
  meter,
  name,
  pager,
  pill,
  select,
  table,
  update,
  why,
} from "./dom.js";
import * as format from "./format.js";
import { keepCurrent, patiently } from "./live.js";
import { go, linkTo, linkWith } from "./route.js";

const STATUSES = ["running", "paused", "accepted", "abstained", "cancelled"];

export function budgetMeter({ cost, budget }) {
  const parts = ["discovery", "qualification"].map((kind) => ({
    kind,
    amount: cost[kind],
    title: `${cost[kind]} in ${kind}`,
  }));
  return meter(parts, budget);
}

export function taskFilter(names, chosen) {
  const choices = [["", "All tasks"], ...names];
  return field(
    "Task",
    select(choices, chosen, (task) => go(linkWith({ task, context: null }))),
  );
}

export const evidenceCell = (evidence) => [
  format.trials(evidence),
  el("span.muted", `, ${format.standing(evidence)}`),
];

function result({ configuration, evidence, reason }) {
  if (!configuration) return reason && why(reason);
  return evidence.trials === 0 ? "first success, unchecked" : evidenceCell(evidence);
}

const COLUMNS = [
  { title: "Search", show: ({ id }) => name(`#${id}`, linkTo({ search: id })) },
  { title: "Task", show: ({ task }) => name(task) },
  { title: "Context", show: ({ id, context }) => name(context, linkTo({ search: id })) },
  { title: "Method", show: ({ method }) => method },
  { title: "Status", show: ({ status }) => pill(status) },
  { title: "Queries", numeric: true, show: ({ queries, budget }) => `${queries} of ${budget}` },
  { title: "", show: budgetMeter },
  { title: "Result", show: result },
  { title: "Time", numeric: true, show: ({ cost }) => format.duration(cost.seconds) },
  { title: "Started", show: ({ created_at }) => el("span.muted", format.moment(created_at)) },
];

function nothingFound(isFiltered, hasTasks) {
  if (isFiltered) return empty("No search matches", "Choose another task or status.");
  if (hasTasks) return empty("No searches yet", "Choose New search above, or run evis search.");
  const advice = "Bring in the results that you already have, then ask for a start in a new place.";
  return empty(
    "No searches yet",
    advice,
    "evis import results.csv --task NAME --policy POLICY",
    "evis context add ROOM",
    "evis search --task NAME ROOM",
  );
}

export async function searchesPage(main, { task, context, status, cursor }, signal) {
  const tasks = await patiently(() => taskNames(signal), signal);
  const statuses = select([["", "Any"], ...STATUSES], status, (status) => go(linkWith({ status })));
  const subtitle = context
    ? `In ${context}, newest first.`
    : "Each looks for a reliable start for one task in one context.";
  const list = card(null);
  layOut(
    main,
    heading("Searches", subtitle, taskFilter(tasks, task), field("Status", statuses)),
    list,
  );

  const load = () => get(["searches"], { task, context, status, cursor, limit: 50 }, signal);
  const draw = ({ items, next }) => {
    const isFiltered = task || context || status;
    const body = items.length ? table(COLUMNS, items) : nothingFound(isFiltered, tasks.length);
    update(list, body, pager(next));
  };
  await keepCurrent(load, draw, signal);
}
