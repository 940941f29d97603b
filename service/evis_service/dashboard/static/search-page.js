// One search, live.

import { get, post } from "./api.js";
import { card, el, heading, layOut, pill, problem, update } from "./dom.js";
import * as format from "./format.js";
import { keepCurrent, patiently } from "./live.js";
import { openNewSearch } from "./new-search.js";
import { linkTo } from "./route.js";
import { budgetCard, qualificationCard, stagesCard, verdictCard } from "./search-cards.js";
import { spaceView } from "./space-view.js";
import { gatherStarts, isOpen } from "./starts.js";
import { timeline } from "./timeline.js";

const LONG_POLL_SECONDS = 10;

const isConfirming = (trial) => trial.purpose === "confirmation" && isOpen(trial);
// The service holds a long poll only on a search that will change by itself.
const isMoving = ({ status, trials }) =>
  status === "running" || (status === "accepted" && trials.some(isConfirming));

function actions(search, act) {
  const isOver = !["running", "paused"].includes(search.status);
  const button = (text, onclick, look = "") => el(`button.changes${look}`, { onclick }, text);
  return [
    search.status === "paused" && button("Resume", () => act("resume"), ".primary"),
    (!isOver || isMoving(search)) && button("Cancel", () => act("cancel")),
    isOver && button("Search again", () => openNewSearch(search)),
  ];
}

function header(search, act) {
  const task = el("a", { href: linkTo({ page: "tasks", task: search.task }) }, search.task);
  const title = [task, el("span.muted", " in "), search.context, pill(search.status)];
  const facts = [
    `Search ${search.id}`,
    search.method,
    `${format.plural(search.history_size, "rollout")} of history`,
    ...search.learned_from.map(({ task, weight }) => `${task} at weight ${weight.toFixed(2)}`),
    format.moment(search.created_at),
  ];
  return heading(title, facts.join(" · "), actions(search, act));
}

export async function searchPage(main, route, signal) {
  const ask = (segments, query) => patiently(() => get(segments, query, signal), signal);
  const address = ["searches", route.search];
  let search = await ask(address);
  const [task, site] = await Promise.all([
    ask(["tasks", search.task]),
    ask(["tasks", search.task, "contexts", search.context, "site", "plan"]),
  ]);
  document.title = `${search.task} in ${search.context} · EVIS`;

  const [cards, trials] = [el("div.findings"), el("div.timeline.tall")];
  const complaint = problem();
  const view = spaceView(task, "Where it looked", site);
  const below = el("div.columns.even", view.element, card("Timeline", trials));
  const top = layOut(main, null, complaint, cards, below);

  let expectation = null;
  let starts;
  let note = "";
  let wasUnheard = false;
  const plot = () => view.show(starts.all, expectation, note);
  const draw = () => {
    complaint.textContent = "";
    starts = gatherStarts(search, task.space);
    update(top, header(search, act));
    update(
      cards,
      verdictCard(search, task.space),
      qualificationCard(search, starts.all),
      task.stages.length > 1 && stagesCard(search, task.stages),
      budgetCard(search),
    );
    const wasAtEnd = trials.scrollHeight - trials.scrollTop - trials.clientHeight < 2;
    update(trials, timeline(search, task, starts));
    if (wasAtEnd && isMoving(search)) trials.scrollTop = trials.scrollHeight;
    plot();
  };
  const act = async (verb) => {
    try {
      search = await post([...address, verb]);
      draw();
    } catch (error) {
      wasUnheard = error.isTemporary;
      complaint.textContent = error.message;
    }
  };
  const load = async () => {
    if (starts) {
      search = await get(address, { wait: LONG_POLL_SECONDS, after: search.revision }, signal);
    }
    // The service is back, so what it says of the search is all that matters.
    if (wasUnheard) [complaint.textContent, wasUnheard] = ["", false];
    return search;
  };
  // The model behind the expectation may need fitting, so the page does not wait for it.
  const addExpectation = async () => {
    try {
      const reply = search.history_size > 0 && (await ask([...address, "expectation"]));
      if (reply.expected_success) expectation = reply;
      else note = "No history guided this search.";
    } catch (error) {
      signal.throwIfAborted();
      note = `History's expectation is missing: ${error.message}`;
    }
    if (starts) plot();
  };
  await Promise.all([keepCurrent(load, draw, signal, isMoving), addExpectation()]);
}
