// Tasks, and where each has history.

import { get } from "./api.js";
import {
  card,
  el,
  empty,
  heading,
  layOut,
  meter,
  name,
  noTasks,
  pager,
  pill,
  table,
  update,
} from "./dom.js";
import * as format from "./format.js";
import { keepCurrent, patiently } from "./live.js";
import { linkTo, linkWith } from "./route.js";
import { spaceView } from "./space-view.js";
import { keyOf, successesIn } from "./starts.js";

const MOST_DOTS = 1000;

function outcomeMeter({ rollouts, successes, failures, infeasible }) {
  const parts = Object.entries({ success: successes, failure: failures, infeasible }).map(
    ([kind, amount]) => ({ kind, amount, title: `${kind}: ${format.count(amount)}` }),
  );
  return meter(parts, rollouts);
}

function successRate({ successes, failures }) {
  return format.percent(successes + failures ? successes / (successes + failures) : null);
}

const counted = (title, key) => ({ title, numeric: true, show: (row) => format.count(row[key]) });

const OUTCOME_COLUMNS = [
  counted("Rollouts", "rollouts"),
  { title: "Outcomes", show: outcomeMeter },
  { title: "Success", numeric: true, show: successRate },
];

function taskLink(task) {
  const link = name(task.name, linkTo({ page: "tasks", task: task.name }));
  return el("div.result", link, task.retired_at && pill("retired"));
}

const TASK_COLUMNS = [
  { title: "Task", show: taskLink },
  { title: "Policy", show: ({ policy }) => name(policy) },
  { title: "Stages", show: ({ stages }) => name(stages.join(" → ")) },
  { title: "Space", show: ({ space }) => name(space.map((axis) => axis.name).join(", ")) },
  counted("Contexts", "contexts"),
  ...OUTCOME_COLUMNS,
  counted("Imported", "imported"),
  {
    title: "Answers",
    numeric: true,
    show: (task) => name(format.count(task.answers), linkTo({ page: "answers", task: task.name })),
  },
];

export async function tasksPage(main, { cursor }, signal) {
  const list = card(null);
  layOut(
    main,
    heading("Tasks", "Each frozen policy, and the history that guides its searches."),
    list,
  );
  const draw = ({ items, next }) => {
    update(list, items.length ? table(TASK_COLUMNS, items) : noTasks(), pager(next));
  };
  await keepCurrent(() => get(["coverage"], { cursor, limit: 100 }, signal), draw, signal);
}

function contextColumns({ task, cursor }) {
  const searches = (row) =>
    name(format.count(row.accepted), linkTo({ page: "searches", task, context: row.name }));
  return [
    { title: "Context", show: (row) => name(row.name, linkWith({ context: row.name, cursor })) },
    ...OUTCOME_COLUMNS,
    { title: "Accepted searches", numeric: true, show: searches },
  ];
}

/** A dot for each start, since repeats would hide one another. */
function dots(rollouts, space) {
  const groups = Map.groupBy(rollouts, ({ configuration }) => keyOf(configuration, space));
  return [...groups.values()].map((runs) => {
    const [{ configuration, outcome }] = runs;
    const successes = successesIn(runs);
    const agree = runs.every((run) => run.outcome === outcome);
    return {
      configuration,
      kind: agree ? outcome : successes > 0 ? "mixed" : "failure",
      rate: successes / runs.length,
      notes: [`${successes} of ${runs.length} succeeded`, format.pose(configuration, space)],
    };
  });
}

export async function taskPage(main, route, signal) {
  const task = await patiently(() => get(["tasks", route.task], {}, signal), signal);
  const { context, cursor } = route;
  const view = spaceView(task, context ? `Rollouts in ${context}` : "Rollouts in every context");
  const list = el("div.tall");
  const everywhere =
    context && el("a.button", { href: linkWith({ context: null, cursor }) }, "All contexts");
  const links = ["Answers", "Searches"].map((page) =>
    el("a.button", { href: linkTo({ page: page.toLowerCase(), task: task.name }) }, page),
  );
  layOut(
    main,
    heading(task.name, `${task.policy} · ${task.stages.join(" → ")}`, everywhere, links),
    el("div.columns", view.element, card("History by context", list)),
  );

  let [sampledAt, rollouts] = [];
  const load = async () => {
    const [coverage, costs, voids] = await Promise.all([
      get(["tasks", task.name, "coverage"], { cursor, limit: 100 }, signal),
      get(["costs"], { task: task.name, limit: 1 }, signal),
      get(["voids"], { limit: 1000 }, signal),
    ]);
    // These change with any rollout or void, and are far cheaper to ask for than a sample.
    const now = JSON.stringify([costs.total, voids.items]);
    if (now !== sampledAt) {
      const query = { task: task.name, context, limit: MOST_DOTS, sample: true };
      rollouts = (await get(["rollouts"], query, signal)).items;
      sampledAt = now;
    }
    return [coverage, rollouts];
  };
  const draw = ([{ items, next }, rollouts]) => {
    const none = empty(
      "No history yet",
      "Record some with evis collect, or bring it with evis import.",
    );
    update(list, items.length ? table(contextColumns(route), items) : none, pager(next));
    const isSample = rollouts.length === MOST_DOTS;
    const note = isSample ? `An even sample of ${format.count(MOST_DOTS)} rollouts is drawn.` : "";
    const counting = rollouts.filter((rollout) => !rollout.void);
    view.show(dots(counting, task.space), null, note);
  };
  await keepCurrent(load, draw, signal);
}
