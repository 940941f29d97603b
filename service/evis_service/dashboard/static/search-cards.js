// What a search has found and spent, as the cards beside its map.

import { card, el, meter, name, pill } from "./dom.js";
import * as format from "./format.js";
import { linkTo } from "./route.js";
import { budgetMeter } from "./searches-page.js";
import { isOpen, successesIn } from "./starts.js";

const STAGES = "Where the sequence broke";
const GLYPHS = { success: "✓", failure: "✕", infeasible: "⊘" };

export const startBadge = ({ letter, kind }) => el(`span.badge.${kind}`, letter);

export function outcomeMark(trial) {
  const kind = trial.outcome ?? trial.state;
  return el(`span.mark.${kind}`, { title: kind }, GLYPHS[kind]);
}

export function coordinates(configuration, space) {
  const entries = space.map((axis) => {
    const value = configuration[axis.name];
    const number = el("strong", { title: value }, format.coordinate(value, axis));
    return el("div", el("dt", name(axis.name)), el("dd", number, el("small", name(axis.unit))));
  });
  return el("dl.coordinates", entries);
}

function evidenceOf(evidence) {
  const { successes, trials, errors, lower_bound, confidence, certified } = evidence;
  const chance = evidence.chance_reliable;
  if (trials === 0) return el("p", "The first success, unchecked: no fresh trial supports it.");
  return el(
    "p",
    `${successes} of ${trials} fresh trials succeeded. `,
    errors ? `With ${format.plural(errors, "error")} counted as failed, its` : "Its",
    " success rate is ",
    el("b", `at least ${format.bound(lower_bound)}`),
    ` at ${format.bound(confidence)} confidence. `,
    el("span.muted", certified ? "It is certified." : "It is screened, not certified."),
    chance !== null &&
      ` With the task's history, it has a ${Math.floor(100 * chance)}% chance of being reliable.`,
  );
}

function whatBecameOf({ answer, answer_state }) {
  const link = el("a", { href: linkTo({ answer }) }, `answer ${answer}`);
  return answer && el("p", "This is ", link, " ", pill(answer_state));
}

function activity({ trials }) {
  const running = trials.filter(({ state }) => state === "leased").length;
  if (running > 0) return `${format.plural(running, "rollout")} running.`;
  return [
    "Waiting for a ",
    el("a", { href: linkTo({ page: "workers" }) }, "worker"),
    " to take the next rollout.",
  ];
}

function verdictOf(search, space) {
  const { status, reason, trials } = search;
  const guess = successesIn(trials) > 0 && search.unqualified_best_guess;
  if (status === "accepted") {
    const answer = [coordinates(search.configuration, space), evidenceOf(search.evidence)];
    return ["Accepted start", answer, whatBecameOf(search), reason && el("p.reason", reason)];
  }
  if (status === "running") return ["Searching", el("p", activity(search))];
  if (status === "paused") {
    return ["Paused", el("p.reason", reason), el("p.muted", "Mend the cause, then resume.")];
  }
  return [
    status === "abstained" ? "No reliable start found" : "Cancelled",
    reason && el("p.reason", reason),
    guess && el("p.muted", `Best guess, which did not qualify: ${format.pose(guess, space)}.`),
  ];
}

export function verdictCard(search, space) {
  const element = card(...verdictOf(search, space));
  element.classList.add("verdict", search.status);
  return element;
}

function tally(badge, trials) {
  const finished = trials.filter(({ outcome }) => outcome).length;
  const score = el("span.number", `${successesIn(trials)} of ${finished}`);
  return el("div.tally", badge, el("div.marks", trials.map(outcomeMark)), score);
}

export function qualificationCard(search, starts) {
  const counting = (trials, purpose) =>
    trials.filter((trial) => trial.purpose === purpose && (trial.outcome || isOpen(trial)));
  const tallies = starts
    .map((start) => [start, counting(start.trials, "qualification")])
    .filter(([, trials]) => trials.length > 0)
    .map(([start, trials]) => tally(startBadge(start), trials));
  const confirmations = counting(search.trials, "confirmation");
  return card(
    ["Qualification", el("small", format.rule(search.qualification))],
    tallies.length ? el("div.tallies", tallies) : el("p.muted", "No start has had a fresh trial."),
    confirmations.length > 0 && tally(el("span.muted", "Confirmation"), confirmations),
  );
}

export function stagesCard({ trials }, stages) {
  const failures = trials.filter(({ outcome }) => outcome === "failure");
  const brokeAt = (index) => failures.filter((trial) => trial.stages_completed === index).length;
  const unplaced = failures.filter((trial) => trial.stages_completed === null).length;
  if (unplaced > 0 && unplaced === failures.length) {
    const runs = format.plural(successesIn(trials) + unplaced, "rollout");
    const advice = "The worker did not say at which stage. It can, with stages_completed.";
    return card(STAGES, el("p", `${unplaced} of ${runs} failed.`), el("p.muted", advice));
  }
  const known = successesIn(trials) + failures.length - unplaced;
  let reached = known;
  const rows = stages.map((stage, index) => {
    const broke = brokeAt(index);
    const parts = [
      { kind: "success", amount: reached - broke },
      { kind: "failure", amount: broke },
      { kind: "unqualified", amount: unplaced, title: "failed, at this stage or another" },
    ];
    const perhaps = unplaced > 0 ? `, and perhaps ${unplaced} more` : "";
    const score = el("small.number", `${broke} of ${reached} broke${perhaps}`);
    reached -= broke;
    return el("div.stage", name(stage), score, meter(parts, known + unplaced));
  });
  const note =
    unplaced > 0 && el("p.muted", `${format.plural(unplaced, "failure")} named no stage.`);
  return card(STAGES, el("div.stages", rows), note);
}

export function budgetCard(search) {
  const { cost, queries, budget } = search;
  const keys = ["discovery", "qualification"].map((kind) =>
    el(`span.key.${kind}`, `${cost[kind]} ${kind}`),
  );
  const outside = ["confirmation", "infeasible", "lost"]
    .filter((kind) => cost[kind] > 0)
    .map((kind) => `${cost[kind]} ${kind}`);
  return card(
    ["Budget", el("small", `${format.duration(cost.seconds)} of rollouts`)],
    el("p", el("strong", queries), el("span.muted", ` of ${budget} queries`)),
    budgetMeter(search),
    el(
      "p.keys",
      keys,
      outside.length > 0 && el("span.muted", `Not charged: ${outside.join(", ")}`),
    ),
  );
}
