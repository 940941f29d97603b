// What was spent, on what, and what was saved.

import { blob, get, taskNames } from "./api.js";
import { historyFigure, KINDS, MOST_BARS, spendingFigure } from "./cost-figures.js";
import {
  card,
  el,
  empty,
  field,
  heading,
  layOut,
  name,
  openDialog,
  pager,
  problem,
  table,
  tabs,
  tile,
  update,
} from "./dom.js";
import * as format from "./format.js";
import { keepCurrent, patiently } from "./live.js";
import { draw } from "./plot.js";
import { linkWith } from "./route.js";
import { taskFilter } from "./searches-page.js";

const GROUPINGS = ["task", "context", "method", "worker", "day"];

/** The rate and currency belong to this browser and not to a view, but an address can set them. */
function takeSettings({ rate, currency, cursor }) {
  if (rate >= 0 && rate <= 1e9) localStorage.setItem("evis.rate", rate);
  if (/^[A-Z]{3}$/.test(currency)) localStorage.setItem("evis.currency", currency);
  window.history.replaceState(null, "", linkWith({ rate: null, currency: null, cursor }));
}

const settings = () => ({
  rate: Number(localStorage.getItem("evis.rate")) || null,
  currency: localStorage.getItem("evis.currency") ?? "USD",
});

function rateFields(onChange) {
  const { rate, currency } = settings();
  const keep = (setting, value) => {
    localStorage.setItem(`evis.${setting}`, value);
    onChange();
  };
  const onchange = ({ target }) => target.reportValidity() && keep("rate", target.value || 0);
  const limits = { type: "number", min: 0, max: 1e9, step: "any" };
  const input = el("input", { ...limits, value: rate ?? "", onchange });
  // Not a menu: that forgets the letters typed so far after a second's pause.
  const oninput = ({ target }) =>
    target.checkValidity() && keep("currency", target.value.toUpperCase());
  const code = el("input", {
    value: currency,
    required: true,
    pattern: "[A-Za-z]{3}",
    title: "Three letters, such as EUR",
    oninput,
    onchange: ({ target }) => target.reportValidity(),
  });
  return [field("Rate an hour", input), field("Currency", code)];
}

async function download(query) {
  try {
    const href = URL.createObjectURL(await blob(["costs", "csv"], query));
    el("a", { href, download: `costs-by-${query.group_by}.csv` }).click();
    URL.revokeObjectURL(href);
  } catch (error) {
    openDialog("The costs were not saved", problem(error.message));
  }
}

function tiles(total, rate, money) {
  const { discovery, qualification, lost, imported, saving } = total;
  const split = `${format.count(discovery.rollouts)} discovery, ${format.count(qualification.rollouts)} qualification`;
  const ends = `${format.count(total.accepted)} accepted, ${format.count(total.abstained)} abstained`;
  const price = saving?.money == null ? "" : `, ${money(saving.money)}`;
  const saved = saving
    ? `${format.plural(saving.queries, "query", "queries")}: about ${format.duration(saving.seconds)}${price}`
    : "No search has ended";
  const { rollouts, seconds, money: wasted } = total.infeasible;
  const worth = wasted === null ? "" : ` (${money(wasted)})`;
  const unparked = rollouts ? `, ${format.duration(seconds)}${worth} on infeasible starts` : "";
  const apart = imported.rollouts > 0 ? ", imports not counted" : "";
  return [
    tile("Queries", format.count(total.queries), split),
    tile(
      "Robot or simulator time",
      format.duration(total.seconds),
      `${format.duration(lost.seconds)} of it lost${unparked}`,
    ),
    tile("Money", money(total.money), rate ? `${money(rate)} an hour${apart}` : "Set a rate above"),
    tile("Queries per accepted answer", format.decimal(total.queries_per_answer), ends),
    tile("Saved against the full budget", format.percent(saving?.share), saved),
  ];
}

function columns({ group_by, total }, money) {
  const numeric = (title, sort, show) => ({ title, sort, show, numeric: true });
  const isShown = (kind) => !["infeasible", "collected"].includes(kind) || total[kind].rollouts > 0;
  const answers = [
    numeric("Accepted", "accepted", (line) => format.count(line.accepted)),
    numeric("Per answer", "queries_per_answer", (line) => format.decimal(line.queries_per_answer)),
    numeric("Saved", "saving", (line) => format.percent(line.saving?.share)),
  ];
  return [
    { title: group_by, sort: "name", isDescending: group_by === "day", show: (line) => name(line.name) },
    numeric("Queries", "queries", (line) => el("b", format.count(line.queries))),
    ...KINDS.filter(isShown).map((kind) =>
      numeric(el(`span.key.${kind}`, kind), kind, (line) => format.count(line[kind].rollouts)),
    ),
    numeric("Time", "seconds", (line) => format.duration(line.seconds)),
    total.money !== null && numeric("Money", "seconds", (line) => money(line.money)),
    ...(group_by === "worker" ? [] : answers),
  ];
}

function coverageNote({ group_by, items, next }, cursor) {
  const count = format.plural(items.length, group_by);
  const which = next || cursor ? `the ${count} on this page of the table` : count;
  if (group_by !== "day" && items.length > MOST_BARS)
    return `The costliest ${MOST_BARS} of ${which}.`;
  return next || cursor ? `Only ${which}.` : "";
}

export async function costPage(main, route, signal) {
  const { task, cursor, sort, reverse } = route;
  takeSettings(route);
  const grouping = GROUPINGS.includes(route.by) ? route.by : GROUPINGS[0];
  const query = () => ({ group_by: grouping, task, rate: settings().rate, sort, reverse });
  const tasks = await patiently(() => taskNames(signal), signal);

  const [summary, list, choices] = [el("div.tiles"), card(null), el("span.controls")];
  const [spending, history] = [el("div.figure"), el("div.figure")];
  const [caption, trendNote] = [el("p.caption"), el("p.caption")];
  const figures = el(
    "div.columns",
    { hidden: true },
    card(["Spent by", choices], spending, caption),
    card("Does cost fall as history grows?", history, trendNote),
  );

  const load = async () => {
    const asked = settings();
    const replies = await Promise.all([
      get(["costs"], { ...query(), cursor, limit: 100 }, signal),
      get(["costs", "history"], { task }, signal),
    ]);
    // Replies can overtake each other, and must not show money at a rate that is no longer set.
    return asked.rate === settings().rate ? replies : load();
  };
  const show = ([costs, bands]) => {
    const { rate, currency } = settings();
    const money = format.moneyIn(currency);
    const measures = ["rollouts", "time", ...(rate ? ["money"] : [])];
    const measure = measures.includes(route.measure) ? route.measure : measures[0];
    update(summary, tiles(costs.total, rate, money));
    figures.hidden = costs.items.length === 0;
    if (figures.hidden) {
      const advice = "Costs appear as workers report. Imported history costs nothing.";
      return update(list, empty("Nothing spent yet", advice));
    }
    // The groupings come last, so that they stay under the pointer when money is added.
    update(choices, tabs("measure", measures, measure, { cursor }), tabs("by", GROUPINGS, grouping));
    update(list, table(columns(costs, money), costs.items, costs.total), pager(costs.next));
    caption.textContent = coverageNote(costs, cursor);
    trendNote.textContent = bands.items.length
      ? "Ended searches. A cross: all abstained. Their contexts and budgets may differ too."
      : "No search has ended yet.";
    draw(spending, ...spendingFigure(costs, measure, currency));
    draw(history, ...historyFigure(bands.items));
  };
  // If this fails, the next refresh says why.
  const refresh = () => load().then(show, () => {});

  const save = el("button", { onclick: () => download(query()) }, "Save as CSV");
  const subtitle = "What the answers took, and what stopping early saved.";
  const controls = [taskFilter(tasks, task), rateFields(refresh), save];
  layOut(main, heading("Cost", subtitle, controls), summary, figures, list);
  await keepCurrent(load, show, signal);
}
