// Calls to the service. The token lives in this tab's sessionStorage and travels in a header.

const TOKEN = "evis.token";
// A service that has frozen keeps its connections open, and is known only by its silence.
const PATIENCE_SECONDS = { GET: 10, POST: 60, PUT: 60, DELETE: 60 };

export const session = {
  token: () => sessionStorage.getItem(TOKEN),
  begin: (token) => sessionStorage.setItem(TOKEN, token),
  end: () => sessionStorage.removeItem(TOKEN),
  /** A link's token lasts minutes, and gets one that lasts hours. Else it is used as it is. */
  async tradeLink() {
    if (!session.token().startsWith("link_")) return;
    const traded = await post(["sign-ins"]).catch(() => null);
    if (traded) session.begin(traded.token);
  },
};

/** The service said no, or (with status 0) did not answer. */
export class ApiError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }

  get isTemporary() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

export function given(values) {
  const entries = Object.entries(values).filter(([, value]) => (value ?? "") !== "");
  return new URLSearchParams(entries);
}

async function send(segments, { query = {}, body, method = "GET", signal } = {}) {
  // Relative, so that the page also works under a proxy's path prefix.
  const address = `v1/${segments.map(encodeURIComponent).join("/")}?${given(query)}`;
  const headers = {
    Authorization: `Bearer ${session.token()}`,
    "Content-Type": "application/json",
  };
  const silence = new AbortController();
  const patience = PATIENCE_SECONDS[method] + (query.wait ?? 0);
  const timer = setTimeout(() => silence.abort(), 1000 * patience);
  const either = AbortSignal.any([silence.signal, signal].filter(Boolean));
  const options = { method, headers, body: JSON.stringify(body), credentials: "omit" };
  const reply = await fetch(address, { ...options, signal: either })
    .catch(() => {
      signal?.throwIfAborted();
      throw new ApiError("The service does not answer.", 0);
    })
    .finally(() => clearTimeout(timer));
  if (reply.ok) return reply;
  if (reply.status === 401) window.dispatchEvent(new Event("token-refused"));
  const problem = await reply.json().catch(() => ({}));
  const detail = problem.detail ?? `The service answered ${reply.status}.`;
  throw new ApiError(detail, reply.status);
}

export async function get(segments, query, signal) {
  return (await send(segments, { query, signal })).json();
}

export async function post(segments, body) {
  return (await send(segments, { method: "POST", body })).json();
}

export async function remove(segments, query) {
  return (await send(segments, { method: "DELETE", query })).json();
}

export async function put(segments, body) {
  return (await send(segments, { method: "PUT", body })).json();
}

export async function blob(segments, query) {
  return (await send(segments, { query })).blob();
}

const tasks = async (signal) => (await get(["coverage"], { limit: 1000 }, signal)).items;

export const taskNames = async (signal) => (await tasks(signal)).map(({ name }) => name);

/** A retired task stays if it is the chosen one, or a menu would quietly choose another. */
export async function taskNamesInUse(chosen, signal) {
  const offered = (await tasks(signal)).filter((task) => !task.retired_at || task.name === chosen);
  return offered.map(({ name }) => name);
}
