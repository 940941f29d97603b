// Every trial of a search in the order issued, with why it was chosen and how it ended.

import { blob } from "./api.js";
import { el, name, openDialog, problem, table } from "./dom.js";
import * as format from "./format.js";
import { outcomeMark, startBadge } from "./search-cards.js";

const STATES = { queued: "waiting", leased: "running", withdrawn: "not needed" };

async function playVideo(rollout) {
  const dialog = openDialog(`Rollout ${rollout}`);
  try {
    // A <video> cannot send the token itself.
    const src = URL.createObjectURL(await blob(["rollouts", rollout, "video"]));
    if (!dialog.open) return URL.revokeObjectURL(src);
    dialog.addEventListener("close", () => URL.revokeObjectURL(src));
    const onerror = () => dialog.append(problem("This browser cannot play the video."));
    dialog.append(
      el("video", { src, controls: true, autoplay: true, muted: true, loop: true, onerror }),
      el("a", { href: src, download: `rollout-${rollout}.mp4` }, "Download"),
    );
  } catch (error) {
    dialog.append(problem(error.message));
  }
}

function result(trial, stages) {
  const play = el("button.small", { onclick: () => playVideo(trial.rollout) }, "Play");
  const stage = stages.length > 1 && trial.outcome === "failure" && stages[trial.stages_completed];
  const words = stage ? `broke at ${stage}` : (trial.outcome ?? STATES[trial.state]);
  return el("span.result", outcomeMark(trial), name(words), trial.has_video && play);
}

export function timeline({ trials }, { space, stages }, starts) {
  const positions = new Map(trials.map((trial, index) => [trial, index + 1]));
  const why = (trial) => {
    const isNewStart = starts.of(trial).trials[0] === trial;
    const pose = format.pose(trial.configuration, space);
    return el("div.why", trial.reason, isNewStart && el("small", { title: pose }, pose));
  };
  const columns = [
    { title: "#", show: (trial) => el("span.muted", positions.get(trial)) },
    { title: "Start", show: (trial) => startBadge(starts.of(trial)) },
    { title: "Outcome", show: (trial) => result(trial, stages) },
    { title: "Phase", show: ({ purpose }) => el(`span.key.${purpose}`, purpose) },
    { title: "Why this start", show: why },
    trials.some(({ probability }) => probability !== null) && {
      title: "Predicted",
      numeric: true,
      show: ({ probability }) => format.percent(probability),
    },
  ];
  return table(columns, trials);
}
