// What was spent, on what, and what was saved.

import { get, taskNames } from "./api.js";
import { historyFigure, KINDS, MOST_BARS, spendingFigure } from "./cost-figures.js";
import {
  card,
  el,
  empty,
  field,
  fill,
  heading,
  name,
  pager,
  select,
  table,
  tabs,
  tile,
} from "./dom.js";
import * as format from "./format.js";
import { keepCurrent, patiently } from "./live.js";
import { draw } from "./plot.js";
import { go, linkWith } from "./route.js";
import { taskFilter } from "./searches-page.js";

const GROUPINGS = ["task", "context", "method", "worker", "day"];

/** A setting from the address, or else the one last used in this browser. */
function remembered(setting, value, isValid) {
  if (value !== undefined && isValid(value)) localStorage.setItem(`evis.${setting}`, value);
  return localStorage.getItem(`evis.${setting}`);
}

function rateFields(rate, currency) {
  const input = el("input", { type: "number", min: 0, max: 1e9, step: "any", value: rate ?? "" });
  input.onchange = () => input.reportValidity() && go(linkWith({ rate: input.value || 0 }));
  const codes = select(Intl.supportedValuesOf("currency"), currency, (currency) =>
    go(linkWith({ currency })),
  );
  return [field("Rate an hour", input), field("Currency", codes)];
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
  const numeric = (title, show) => ({ title, show, numeric: true });
  const isShown = (kind) => !["infeasible", "collected"].includes(kind) || total[kind].rollouts > 0;
  const answers = [
    numeric("Accepted", (line) => format.count(line.accepted)),
    numeric("Per answer", (line) => format.decimal(line.queries_per_answer)),
    numeric("Saved", (line) => format.percent(line.saving?.share)),
  ];
  return [
    { title: group_by, show: (line) => name(line.name) },
    numeric("Queries", (line) => el("b", format.count(line.queries))),
    ...KINDS.filter(isShown).map((kind) =>
      numeric(el(`span.key.${kind}`, kind), (line) => format.count(line[kind].rollouts)),
    ),
    numeric("Time", (line) => format.duration(line.seconds)),
    total.money !== null && numeric("Money", (line) => money(line.money)),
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
  const { task, cursor } = route;
  const rate = Number(remembered("rate", route.rate, (text) => text >= 0 && text <= 1e9)) || null;
  const currency =
    remembered("currency", route.currency, (code) => /^[A-Z]{3}$/.test(code)) ?? "USD";
  const money = format.moneyIn(currency);
  const measures = ["rollouts", "time", ...(rate ? ["money"] : [])];
  const measure = measures.includes(route.measure) ? route.measure : measures[0];
  const grouping = GROUPINGS.includes(route.by) ? route.by : GROUPINGS[0];
  const tasks = await patiently(() => taskNames(signal), signal);

  const [summary, list, caption] = [el("div.tiles"), card(null), el("p.caption")];
  const [spending, history] = [el("div.figure"), el("div.figure")];
  const choices = el(
    "span.controls",
    tabs("by", GROUPINGS, grouping),
    tabs("measure", measures, measure, { cursor }),
  );
  const trendNote = el("p.caption");
  const figures = el(
    "div.columns",
    { hidden: true },
    card(["Spent by", choices], spending, caption),
    card("Does cost fall as history grows?", history, trendNote),
  );
  const subtitle = "What the answers took, and what stopping early saved.";
  fill(
    main,
    heading("Cost", subtitle, taskFilter(tasks, task), rateFields(rate, currency)),
    summary,
    figures,
    list,
  );

  const load = () =>
    Promise.all([
      get(["costs"], { group_by: grouping, task, rate, cursor, limit: 100 }, signal),
      get(["costs", "history"], { task }, signal),
    ]);
  const show = async ([costs, bands]) => {
    fill(summary, tiles(costs.total, rate, money));
    figures.hidden = costs.items.length === 0;
    if (figures.hidden) {
      return fill(
        list,
        empty(
          "Nothing spent yet",
          "Costs appear as workers report. Imported history costs nothing.",
        ),
      );
    }
    fill(list, table(columns(costs, money), costs.items), pager(costs.next));
    caption.textContent = coverageNote(costs, cursor);
    trendNote.textContent = costs.total.accepted
      ? "Ended searches, abstentions included. Their contexts and budgets may differ too."
      : "No search has been accepted yet.";
    await draw(spending, ...spendingFigure(costs, measure, currency));
    await draw(history, ...historyFigure(bands.items));
  };
  await keepCurrent(load, show, signal);
}
