// A search's trials, gathered by the start that they tried.

import * as format from "./format.js";

/** A, B, … Z, AA, AB, … */
function letters(index) {
  const last = String.fromCharCode(65 + (index % 26));
  return index < 26 ? last : letters(Math.floor(index / 26) - 1) + last;
}

export const isOpen = ({ state }) => state === "queued" || state === "leased";

export const successesIn = (trials) => trials.filter(({ outcome }) => outcome === "success").length;

export const keyOf = (configuration, space) =>
  space.map((axis) => configuration?.[axis.name]).join();

function standing(trials, isAnswer) {
  if (isAnswer) return "accepted";
  if (trials.some(isOpen)) return "running";
  if (successesIn(trials) > 0) return "unqualified";
  if (trials.some(({ outcome }) => outcome === "failure")) return "failure";
  return trials.some(({ outcome }) => outcome === "infeasible") ? "infeasible" : "withdrawn";
}

/** The starts in the order first tried, and a function from a trial to its start. */
export function gatherStarts(search, space) {
  const groups = Map.groupBy(search.trials, (trial) => keyOf(trial.configuration, space));
  const starts = new Map();
  for (const [key, trials] of groups) {
    const { configuration, reason } = trials[0];
    const letter = letters(starts.size);
    const finished = trials.filter(({ outcome }) => outcome).length;
    const successes = successesIn(trials);
    starts.set(key, {
      configuration,
      letter,
      trials,
      kind: standing(trials, key === keyOf(search.configuration, space)),
      rate: finished ? successes / finished : 0,
      notes: [
        `${letter}: ${successes} of ${format.plural(finished, "rollout")} succeeded`,
        format.pose(configuration, space),
        reason,
      ],
    });
  }
  return {
    all: [...starts.values()],
    of: (trial) => starts.get(keyOf(trial.configuration, space)),
  };
}
