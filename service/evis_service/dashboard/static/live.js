// Keeps a view current until the user leaves it.

import { ApiError } from "./api.js";

const REFRESH_MS = 3000;
// Between long polls: replayed rollouts can end faster than a figure is drawn.
const BREATH_MS = 200;

const pause = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

function showConnection(problem) {
  const banner = document.getElementById("connection");
  banner.hidden = !problem;
  banner.textContent = problem ? `${problem} Trying again…` : "";
}

async function visible() {
  while (document.hidden) {
    await new Promise((wake) => addEventListener("visibilitychange", wake, { once: true }));
  }
}

/** The result of `load`, asking again for as long as the service is away. */
export async function patiently(load, signal) {
  for (;;) {
    try {
      const data = await load();
      showConnection(null);
      return data;
    } catch (error) {
      signal.throwIfAborted();
      if (!(error instanceof ApiError && error.isTemporary)) throw error;
      showConnection(error.message);
      await pause(REFRESH_MS);
    }
  }
}

/** Draws what `load` returns, and again whenever that changes. */
export async function keepCurrent(load, draw, signal, isLongPoll = () => false) {
  let drawn;
  for (;;) {
    const data = await patiently(load, signal);
    signal.throwIfAborted();
    const text = JSON.stringify(data);
    if (text !== drawn) draw(data);
    drawn = text;
    await pause(isLongPoll(data) ? BREATH_MS : REFRESH_MS);
    await visible();
  }
}
