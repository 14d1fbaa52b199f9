// Calls that wait for a person, and the buttons that decide them.

import * as api from "./api.js";
import { button, byId, element, reconcile, say, toast, visible } from "./dom.js";
import * as words from "./words.js";

/** @typedef {api.Held} Held */

const SHOWN = 20;
// A sandbox chooses when its calls come and go, and could slip one under a click that is on its
// way. So no approval counts for this long after a button has moved.
const SETTLING = 700;

const list = byId("held-list");
let settling = 0;
/** @type {Set<string>} a poll that began before a decision still lists these */
const decided = new Set();

/** @param {Held} held */
function keyOf({ daemon, id }) {
  return `${daemon}/${id}`;
}

/**
 * Makes the approving buttons of these rows ignore clicks for a moment.
 * @param {Element[]} rows
 */
function unsettle(rows) {
  for (const each of rows) each.classList.add("moved");
  clearTimeout(settling);
  settling = setTimeout(() => {
    for (const each of list.children) each.classList.remove("moved");
  }, SETTLING);
}

/** @param {HTMLElement} made @param {Held} held @param {string} action @param {string} done */
async function decide(made, held, action, done) {
  if (made.matches(action === "refuse" ? ".decided" : ".decided, .moved")) return;
  made.classList.add("decided");
  // The focus must not move to the next call's buttons, which a second Enter would press.
  byId("held-title").focus({ preventScroll: true });
  try {
    await api.decide(held, action);
    decided.add(keyOf(held));
    toast(`${done} ${held.rule ?? words.origin(held)}`);
  } catch (error) {
    made.classList.remove("decided");
    toast(error instanceof api.Refusal ? `Not done: ${error.message}`
      : "No answer came. The list shows whether it was done.");
  }
}

/**
 * The text is never shortened, because it is what a person approves.
 * @param {Held} held
 */
function subject(held) {
  if (held.kind === "request") return element("p", "target", element("b", "", held.rule));
  return element("p", "target", element("span", "method", held.method),
    element("b", "", words.origin(held)), words.path(held.path),
    held.query !== undefined && `?${held.query}`);
}

/** @param {Held} held */
function content(held) {
  if (held.content_omitted) {
    return [element("p", "about", "Its query and body show once older calls are decided.")];
  }
  if (held.body === undefined) return [];
  const lines = held.body.split(/\r?\n/).flatMap((line) => [line, element("br", "")]);
  const body = element("pre", "body");
  // A body can have more lines than a function can take arguments.
  for (const part of lines) body.append(typeof part === "string" ? visible(part) : part);
  body.tabIndex = 0;
  return [body, !held.body_complete && element("p", "about", "Only the start of its body.")];
}

/** @param {Held} held */
function row(held) {
  const isRequest = held.kind === "request";
  /** @type {(action: string, label: string, done: string) => HTMLElement} */
  const choice = (action, label, done) =>
    button(action, () => decide(made, held, action, done), label);
  const made = element("li", "",
    element("div", "matter",
      subject(held),
      element("p", "about",
        element("b", "", held.sandbox),
        isRequest ? " asks for this rule, and says: " : " is waiting",
        isRequest && element("q", "", held.reason),
        held.operation && ` to run ${held.operation}`,
        held.method_override && `, with the method overridden to ${held.method_override}`),
      ...content(held)),
    element("span", "left"),
    element("div", "choices",
      choice("refuse", "Refuse", "Refused"),
      held.kind !== "operation" && held.rule && choice("grant", "Allow for 10 min", "Granted"),
      !isRequest && choice("approve", "Approve once", "Approved")));
  return made;
}

/**
 * A row is made anew once its query and body can be shown.
 * @param {Held} held
 */
function rowKey(held) {
  return `${keyOf(held)} ${held.content_omitted}`;
}

/** @param {HTMLElement} child @param {Held} held */
function countDown(child, { expires }) {
  const seconds = Math.max(Math.round((Date.parse(expires) - Date.now()) / 1000), 0);
  say(child.children[1],
    `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")} left`);
}

/** @param {Held[]} all @param {number} count which may be more than were listed */
export function showHeld(all, count) {
  const listed = new Set(all.map(keyOf));
  for (const key of decided) if (!listed.has(key)) decided.delete(key);

  const waiting = all.filter((held) => !decided.has(keyOf(held)));
  const total = count - decided.size;
  const before = [...list.children];

  waiting.sort((a, b) => a.time.localeCompare(b.time));
  reconcile(list, waiting.slice(0, SHOWN), { key: rowKey, make: row, update: countDown });

  const firstMoved = [...list.children].findIndex((each, at) => each !== before[at]);
  if (firstMoved >= 0) unsettle([...list.children].slice(firstMoved));
  byId("held").hidden = waiting.length === 0;
  say(byId("held-count"),
    total > SHOWN ? `the oldest ${SHOWN} of ${words.count(total)}` : `${total} held`);
  document.title = total ? `(${total}) keymoat` : "keymoat";
}
