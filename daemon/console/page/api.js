// Requests to the console's server, and the types of its answers.

/**
 * A call, as `keymoat log --json` gives it.
 * @typedef {object} Call
 * @property {string} time
 * @property {string} kind
 * @property {string} verdict
 * @property {?string} sandbox
 * @property {?string} reason
 * @property {?string} rule
 * @property {?string} method
 * @property {?string} scheme
 * @property {?string} host
 * @property {?number} port
 * @property {?string} path
 * @property {?number} status
 * @property {?number} duration_ms
 * @property {string[]} secrets
 * @property {string[]} flags
 * @property {string} [user]
 * @property {number} [count]
 */

/**
 * A call that lacked a rule has either a suggested `rule`, or a `doubt` that says why not.
 * @typedef {{number: number, call: Call, rule?: string, doubt?: string}} Entry
 */

/**
 * The parts of `keymoat audit report --json`.
 * @typedef {{calls: number, refused: number, sent: number, received: number}} Figures
 * @typedef {Figures & {sandbox: ?string, host: ?string, secrets: string[]}} Route
 * @typedef {{start: ?string, step_ms: number, calls: number[], refused: number[]}} Timeline
 * @typedef {{kind: string, severity: string, title: string, message: string, advice: string,
 *   sandbox: ?string, host: ?string}} Finding
 * @typedef {Figures & {input_tokens: number, output_tokens: number, findings: Finding[],
 *   sandboxes: (Figures & {sandbox: ?string})[], hosts: (Figures & {host: ?string})[],
 *   routes: Route[], timeline: Timeline, omitted: Record<string, number>}} Report
 */

/**
 * `percent` comes while the log is being read, and `report` when it has changed.
 * @typedef {{daemons: string[], since: number, count: number, calls: Entry[], report?: Report,
 *   percent?: number, trouble?: string}} News
 */

/**
 * A held call or a request for a rule, as the control API gives it, and the daemon that holds it.
 * @typedef {{daemon: string, id: string, kind: string, sandbox: string, rule: ?string,
 *   time: string, expires: string, method?: string, method_override?: string, scheme?: string,
 *   host?: string, port?: number, path?: string, operation?: string, reason?: string,
 *   query?: string, body?: string, body_complete?: boolean, content_omitted?: boolean}} Held
 */

// Unlike a cookie, this storage belongs to one port.
const KEY = "keymoat-key";
const PATIENCE = 10_000;

export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {string} method @param {string} path @param {?string} bearer */
async function ask(method, path, bearer = localStorage.getItem(KEY)) {
  const patience = new AbortController();
  setTimeout(() => patience.abort(), PATIENCE);
  const response = await fetch(`/api/${path}`, {
    method,
    headers: { Authorization: `Bearer ${bearer}` },
    credentials: "omit",
    signal: patience.signal,
  });
  const answer = await response.json();
  if (!response.ok) throw new Refusal(response.status, answer.message);
  return answer;
}

/** Trades the link's token for a key. If the token is spent, the stored key stays in use. */
export async function redeem() {
  const token = location.hash.slice(1);
  if (!token) return;
  history.replaceState(null, "", "/");
  try {
    localStorage.setItem(KEY, (await ask("POST", "session", token)).key);
  } catch {
    // The next request shows what is wrong.
  }
}

/** @param {number} after @returns {Promise<News>} */
export function news(after) {
  return ask("GET", `news?after=${after}`);
}

/** @param {string} daemon @returns {Promise<{count: number, pending: Held[]}>} */
export async function pending(daemon) {
  /** @type {{count: number, pending: Held[]}} */
  const answer = await ask("GET", `daemons/${daemon}/pending`);
  return { ...answer, pending: answer.pending.map((held) => ({ ...held, daemon })) };
}

/** @param {Held} held @param {string} action */
export function decide(held, action) {
  return ask("POST", `daemons/${held.daemon}/pending/${held.id}/${action}`);
}
