// Every context of a task, and the pose that robots get there.

import { get, taskNamesInUse } from "./api.js";
import {
  card,
  el,
  empty,
  field,
  heading,
  layOut,
  name,
  noTasks,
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
import { evidenceCell } from "./searches-page.js";

const TITLE = ["Answers", "The pose that robots get in each context, or why there is none."];
const FILTERS = [
  ["", "Every context"],
  ["true", "Needs attention"],
];

function linkOf({ answer, search, configuration }) {
  if (search && !configuration) return linkTo({ search });
  return answer && linkTo({ answer: answer.id });
}

function columns(space) {
  const served = (show) => (row) => (row.configuration ? show(row.answer) : "–");
  const isDoubted = (row) => row.configuration && row.needs_attention;
  return [
    { title: "Context", show: (row) => name(row.context, linkOf(row)) },
    { title: "State", show: (row) => [pill(row.state), " ", isDoubted(row) && pill("doubted")] },
    {
      title: "Pose",
      show: served(({ configuration }) => el("p.wrapped", format.pose(configuration, space))),
    },
    { title: "Evidence", show: served(({ evidence }) => evidenceCell(evidence)) },
    { title: "Age", numeric: true, show: served(({ accepted_at }) => format.age(accepted_at)) },
    {
      title: "Production",
      numeric: true,
      show: ({ answer }) => format.tally(answer?.production ?? {}),
    },
    { title: "Why", show: ({ reason }) => why(reason) },
  ];
}

export async function answersPage(main, { task: chosen, attention, cursor }, signal) {
  const tasks = await patiently(() => taskNamesInUse(chosen, signal), signal);
  if (!(chosen ?? tasks[0])) return layOut(main, heading(...TITLE), card(null, noTasks()));
  const task = await patiently(() => get(["tasks", chosen ?? tasks[0]], {}, signal), signal);
  const taskChoice = select(tasks, task.name, (task) => go(linkWith({ task })));
  const filter = select(FILTERS, attention, (attention) => go(linkWith({ attention })));
  const list = card(null);
  layOut(main, heading(...TITLE, field("Task", taskChoice), field("Show", filter)), list);

  const query = { attention, cursor, limit: 100 };
  const draw = ({ items, next }) => {
    const none = attention
      ? empty("Nothing needs attention", "Every context has an answer, and none is failing.")
      : empty("No contexts yet", "A context is one room.", "evis context add NAME");
    update(list, items.length ? table(columns(task.space), items) : none, pager(next));
  };
  await keepCurrent(() => get(["tasks", task.name, "answers"], query, signal), draw, signal);
}
