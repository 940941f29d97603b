// The cost page's two figures.

import * as format from "./format.js";
import { axis, colour, label } from "./plot.js";

export const KINDS = [
  "discovery",
  "qualification",
  "confirmation",
  "infeasible",
  "lost",
  "collected",
];
export const MOST_BARS = 12;

// Every method, the default first.
export const METHOD_COLOURS = new Map([
  ["evis-bayes", "accent"],
  ["evis", "confirmation"],
  ["evis-fixed", "unqualified"],
  ["history-reuse", "success"],
  ["sobol", "infeasible"],
]);

function scaleOf(measure, lines, currency) {
  if (measure === "rollouts") {
    return {
      title: "rollouts",
      of: ({ rollouts }) => rollouts,
      text: ({ rollouts }) => format.count(rollouts),
    };
  }
  if (measure === "money") {
    const money = format.moneyIn(currency);
    return { title: currency, of: (part) => part.money, text: (part) => money(part.money) };
  }
  const { unit, seconds } = format.timeUnit(Math.max(...lines.map((line) => line.seconds)));
  return {
    title: `robot or simulator time (${unit})`,
    of: (part) => part.seconds / seconds,
    text: (part) => format.duration(part.seconds),
  };
}

/** Stacked bars: days along a calendar, anything else with the costliest on top. */
export function spendingFigure({ group_by, items }, measure, currency) {
  const scale = scaleOf(measure, items, currency);
  const whole = (line) => KINDS.reduce((sum, kind) => sum + scale.of(line[kind]), 0);
  const isCalendar = group_by === "day";
  const lines = isCalendar
    ? items.toSorted((a, b) => b.name.localeCompare(a.name))
    : items.toSorted((a, b) => whole(b) - whole(a)).slice(0, MOST_BARS);
  // Numbered, or Plotly would take a name such as "12" for a position.
  const places = isCalendar ? lines.map(({ name }) => name) : [...lines.keys()];
  const traces = KINDS.filter((kind) => lines.some((line) => scale.of(line[kind]) > 0)).map(
    (kind) => {
      const amounts = lines.map((line) => scale.of(line[kind]));
      return {
        type: "bar",
        name: kind,
        ...(isCalendar ? { x: places, y: amounts } : { x: amounts, y: places, orientation: "h" }),
        width: isCalendar ? 0.8 * 86400e3 : 0.66,
        marker: { color: colour(kind) },
        hovertext: lines.map((line) => `${label(line.name)}<br>${kind}: ${scale.text(line[kind])}`),
        hoverinfo: "text",
      };
    },
  );
  const amounts = axis(scale.title, { rangemode: "tozero" });
  if (isCalendar) {
    const [first, last] = [places.at(-1), places[0]].map(Date.parse);
    const range = [Math.min(first, last - 6 * 86400e3) - 43200e3, last + 43200e3];
    const days = axis("day (UTC)", {
      type: "date",
      range,
      tickformat: "%-d %b",
      nticks: 8,
      showgrid: false,
    });
    return [traces, { barmode: "stack", xaxis: days, yaxis: amounts }];
  }
  const names = axis("", {
    tickvals: places,
    ticktext: lines.map(({ name }) => label(name, 28)),
    ticklabelstandoff: 8,
    range: [Math.max(lines.length, 4) - 0.5, -0.5],
    showgrid: false,
  });
  return [traces, { barmode: "stack", xaxis: amounts, yaxis: names }];
}

function describeBand({ least_history, most_history, accepted, abstained, ...band }) {
  return [
    `${lineOf(band)}, history of ${format.count(least_history)} to ${format.count(most_history)}`,
    `${format.decimal(band.queries_per_search)} queries a search`,
    `${format.decimal(band.queries_per_answer)} queries an answer`,
    `${format.count(accepted)} accepted, ${format.count(abstained)} abstained`,
  ].join("<br>");
}

const lineOf = ({ method, rule }) => `${method}, ${rule}`;
const DASHES = ["solid", "dash", "dot", "dashdot"];

/** Queries per search against the size of history, a line for each method and rule. */
export function historyFigure(bands) {
  // Bands double in size, and those between no history and the least would be empty space.
  const levels = [...new Set(bands.map((band) => band.least_history))].sort((a, b) => a - b);
  const rules = [...new Set(bands.map(({ rule }) => rule))];
  const traces = [...Map.groupBy(bands, lineOf)].map(([name, members]) => ({
    type: "scatter",
    mode: "lines+markers",
    name: label(name),
    x: members.map((band) => levels.indexOf(band.least_history)),
    y: members.map((band) => band.queries_per_search),
    line: {
      color: colour(METHOD_COLOURS.get(members[0].method)),
      dash: DASHES[rules.indexOf(members[0].rule) % DASHES.length],
      width: 2,
    },
    marker: {
      size: members.map((band) => Math.min(6 + Math.sqrt(band.accepted + band.abstained), 14)),
      symbol: members.map(({ accepted }) => (accepted ? "circle" : "x")),
      opacity: 1,
    },
    hovertext: members.map(describeBand),
    hoverinfo: "text",
  }));
  const xaxis = axis("rollouts of history", {
    tickvals: [...levels.keys()],
    ticktext: levels.map((least) => (least ? `${format.compact(least)}+` : "none")),
    range: [-0.4, levels.length - 0.6],
    showgrid: false,
  });
  return [traces, { xaxis, yaxis: axis("queries per search", { rangemode: "tozero" }) }];
}
