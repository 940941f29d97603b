// One answer: its pose and evidence, its later runs over time, and its changes.

import { get, remove } from "./api.js";
import {
  card,
  el,
  field,
  heading,
  layOut,
  openDialog,
  pill,
  problem,
  table,
  tile,
  update,
} from "./dom.js";
import * as format from "./format.js";
import { keepCurrent, patiently } from "./live.js";
import { axis, colour, draw } from "./plot.js";
import { linkTo } from "./route.js";
import { coordinates } from "./search-cards.js";

const WINDOW = 10;

const CHANGE_COLUMNS = [
  { title: "When", show: ({ at }) => el("span.muted", format.moment(at)) },
  { title: "Change", show: ({ event }) => event },
  { title: "Why", show: ({ reason }) => el("p.wrapped", reason) },
];

function confirmWithdrawal({ id, task, context }) {
  const [reason, complaint] = [el("input", { autocomplete: "off" }), problem()];
  const onsubmit = async (event) => {
    event.preventDefault();
    const address = ["tasks", task, "contexts", context, "initiation"];
    try {
      // With its id, since another answer may have replaced it while the dialog was open.
      await remove(address, { reason: reason.value, answer: id });
      dialog.close();
    } catch (error) {
      complaint.textContent = error.message;
    }
  };
  const effect = "Robots will not get this pose again. Their next request starts a search.";
  const controls = [field("Reason", reason), complaint, el("button.primary", "Withdraw it")];
  const form = el("form", { onsubmit }, el("p", effect), controls);
  const dialog = openDialog(`Withdraw answer ${id}`, form);
}

function header(answer) {
  const { task, context, state, search } = answer;
  const all = el("a", { href: linkTo({ page: "answers", task }) }, task);
  const origin = el("a", { href: linkTo({ search }) }, `search ${search}`);
  const facts = [`Answer ${answer.id}, from `, origin, ` · ${format.moment(answer.accepted_at)}`];
  const withdraw = el("button.changes", { onclick: () => confirmWithdrawal(answer) }, "Withdraw");
  const title = [all, el("span.muted", " in "), context, pill(state)];
  return heading(title, facts, state === "current" && withdraw);
}

function findings({ state, reason, configuration, evidence, production, later }, space) {
  const { confidence } = evidence;
  const was = state === "withdrawn" ? "until its withdrawal, " : "";
  const standing = `${was}${format.standing(evidence)} at ${format.bound(confidence)} confidence`;
  const verdict = card(
    state === "current" ? "Robots start here" : "No longer served",
    coordinates(configuration, space),
    reason && el("p.reason", reason),
  );
  verdict.classList.add("verdict", state);
  return [
    verdict,
    tile("Qualification trials", format.trials(evidence), standing),
    tile("Production runs", format.tally(production), `All later runs: ${format.tally(later)}`),
  ];
}

/** The success rate of the last WINDOW runs or so at each total. Old totals are further apart. */
function recentRates(totals) {
  return totals.map(({ number, successes }) => {
    const from = totals.findLast((each) => each.number <= number - WINDOW);
    return (successes - (from?.successes ?? 0)) / (number - (from?.number ?? 0));
  });
}

async function plotRuns([rates, doubts], { totals, standard }) {
  const x = totals.map(({ number }) => number);
  const hovertext = totals.map(
    ({ number, successes, at }) =>
      `${format.moment(at)}: ${format.tally({ successes, runs: number })} so far`,
  );
  const curve = (name, y, tone) => ({
    type: "scatter",
    mode: x.length > 1 ? "lines" : "markers",
    name,
    x,
    y,
    hovertext,
    hoverinfo: "text",
    line: { color: colour(tone), width: 2 },
  });
  const level = (name, y) => ({
    type: "scatter",
    mode: "lines",
    name,
    x: [0, x.at(-1) + 1],
    y: [y, y],
    hoverinfo: "skip",
    line: { color: colour("muted"), width: 1, dash: "dash" },
  });
  const ticked = totals.filter((_, index) => index % Math.ceil(totals.length / 6) === 0);
  const xaxis = () =>
    axis("", {
      range: [0, x.at(-1) + 1],
      tickvals: ticked.map(({ number }) => number),
      ticktext: ticked.map(({ number, at }) => `run ${format.count(number)}<br>${format.day(at)}`),
    });
  const share = (title, top) => axis(title, { range: [-0.05, top], tickformat: ".0%" });
  const success = curve(`last ${WINDOW} runs`, recentRates(totals), "success");
  await draw(rates, [success, level("what it stands for", standard)], {
    xaxis: xaxis(),
    yaxis: share("success", 1.05),
  });
  const doubt = totals.map(({ doubt }) => Math.min(doubt, 1));
  await draw(doubts, [curve("evidence of a fall", doubt, "failure"), level("withdrawal", 1)], {
    xaxis: xaxis(),
    yaxis: share("doubt", 1.1),
  });
}

export async function answerPage(main, route, signal) {
  const load = () => get(["answers", route.answer], {}, signal);
  const { task, context } = await patiently(load, signal);
  const { space } = await patiently(() => get(["tasks", task], {}, signal), signal);
  document.title = `${task} in ${context} · EVIS`;

  const [cards, changes] = [el("div.findings"), el("div")];
  const figures = [el("div.figure"), el("div.figure.short")];
  const none = el("p.muted", "None yet. A robot reports each of its runs with report_run.");
  const below = [card("Later runs", none, figures), card("Changes", changes)];
  const top = layOut(main, null, cards, below);
  const show = (answer) => {
    update(top, header(answer));
    update(cards, findings(answer, space));
    update(changes, table(CHANGE_COLUMNS, answer.changes));
    none.hidden = answer.totals.length > 0;
    for (const figure of figures) figure.hidden = !none.hidden;
    if (none.hidden) plotRuns(figures, answer);
  };
  await keepCurrent(load, show, signal);
}
