// The stream of calls, and its filters.

import { button, byId, element, reconcile, say, toast } from "./dom.js";
import * as words from "./words.js";

/** @typedef {import("./api.js").Entry} Entry */
/** @typedef {{sandbox?: ?string, host?: ?string}} Scope */

// The limit for ordinary calls, and again for refused or flagged ones, as in latest.c.
const KEPT = 2000;
const PAGE = 100;

const list = byId("call-list");
const search = /** @type {HTMLInputElement} */ (byId("search"));

/** @type {(Entry & {text: string})[]} newest first */
let entries = [];
/** @type {?typeof entries} the entries from when the stream was paused */
let frozen = null;
let isPausedByHand = false;
/** @type {Scope} */
export let scope = {};
let verdict = "all";
let shown = PAGE;

/** @param {import("./api.js").Call} call */
function isNotable(call) {
  return call.verdict === "deny" || call.flags.length > 0;
}

/**
 * A value of a record, with labels and details as KEY=VALUE.
 * @param {unknown} value
 */
function spell(value) {
  if (typeof value !== "object" || value === null) return String(value ?? "");
  if (Array.isArray(value)) return value.join(" ");
  return Object.entries(value)
    .map(([key, part]) => `${key}=${typeof part === "string" ? part : JSON.stringify(part)}`)
    .join(" ");
}

/**
 * The text that a search looks in.
 * @param {Entry} entry
 */
function textOf({ call }) {
  const url = words.origin(call) + words.path(call.path);
  const named = [call.reason ?? "", ...call.flags].map(words.phrase);
  return [url, ...named, ...Object.values(call).map(spell)].join(" ").toLowerCase();
}

function matching() {
  const terms = search.value.toLowerCase().split(/\s+/);
  return (frozen ?? entries).filter(({ call, text }) =>
    (!scope.sandbox || call.sandbox === scope.sandbox) &&
    (!scope.host || call.host === scope.host) &&
    (verdict !== "refused" || call.verdict === "deny") &&
    (verdict !== "flagged" || call.flags.length > 0) &&
    terms.every((term) => text.includes(term)));
}

/** @param {string} rule */
async function copy(rule) {
  try {
    await navigator.clipboard.writeText(rule);
    toast(`Copied ${rule}`);
  } catch {
    toast("The browser refused to copy. Select the rule instead.");
  }
}

/** @param {Entry} entry */
function remedy({ call, rule, doubt }) {
  const why = doubt ? `No rule is offered: ${doubt}.`
    : call.reason === "denied" && call.rule ? `Refused by the deny rule ${call.rule}` : null;

  if (!rule) return why && element("p", "remedy", why);
  return element("p", "remedy", "To allow", element("code", "", rule),
    button("copy", () => copy(rule), "Copy"));
}

/** @param {import("./api.js").Call} call */
function record(call) {
  return element("dl", "record", ...Object.entries(call).map(([name, value]) => {
    const text = spell(value);
    return text && element("div", "", element("dt", "", name), element("dd", "", text));
  }));
}

/** @param {import("./api.js").Call} call */
function summary(call) {
  const outcome = call.status ?? (call.kind === "http" ? call.verdict : call.kind);
  const isTimed = call.verdict === "allow" && (call.kind === "http" || call.kind === "tunnel");

  return [
    element("time", "", words.clock(call.time)),
    element("span", "outcome", String(outcome)),
    element("span", "sandbox", call.sandbox ?? call.user),
    element("span", "target",
      element("span", "method", call.method), element("b", "", words.origin(call)),
      words.path(call.path)),
    element("span", "tags",
      ...call.secrets.map((name) => element("span", "tag secret", name)),
      ...call.flags.map((flag) => element("span", "tag flag", words.phrase(flag))),
      call.reason && element("span", "tag refused", words.phrase(call.reason)),
      call.count !== undefined && element("span", "tag", `× ${words.count(call.count)}`)),
    element("span", "took",
      isTimed && call.duration_ms !== null && words.duration(call.duration_ms)),
  ];
}

/** @param {Entry} entry */
function row(entry) {
  const { call } = entry;
  const tone = call.verdict === "deny" ? "is-refused" : call.kind === "admin" ? "is-admin"
    : call.reason || (call.status ?? 0) >= 400 ? "is-failed" : "";
  const head = button("call", () => {
    const open = made.querySelector(".record");
    if (open) open.remove();
    else made.append(record(call));
    head.setAttribute("aria-expanded", String(!open));
    draw();
  }, ...summary(call));
  const made = element("li", tone, head, remedy(entry));

  head.setAttribute("aria-expanded", "false");
  return made;
}

/** Tab stops once in the list: at the row with the focus, or else at the first row. */
function placeTabStop() {
  const current = list.querySelector("li:focus-within") ?? list.firstElementChild;
  for (const each of list.querySelectorAll("button")) {
    each.tabIndex = each.closest("li") === current ? 0 : -1;
  }
}

function drawChips() {
  const chips = Object.entries(scope).filter(([, value]) => value);
  reconcile(byId("chips"), chips, {
    key: (chip) => chip.join(" "),
    make: ([name, value]) => button("chip", () => {
      narrow({ ...scope, [name]: null });
      search.focus();
    }, `${name} `, element("b", "", value), " ×"),
  });
}

/** The stream stands still while a record is open, so that it can be read. */
function draw() {
  frozen = isPausedByHand || list.querySelector(".record") ? frozen ?? entries : null;

  const found = matching();
  const waiting = (entries[0]?.number ?? 0) - ((frozen ?? entries)[0]?.number ?? 0);
  reconcile(list, found.slice(0, shown), { key: ({ number }) => String(number), make: row });
  placeTabStop();
  say(byId("pause"),
    !frozen ? "Pause" : waiting ? `Resume · ${words.count(waiting)} new` : "Resume");
  say(byId("no-calls"), found.length ? "" : entries.length ? "None of the latest calls matches."
    : "No calls yet. They appear here as they end.");
  say(byId("call-count"), found.length <= shown ? words.counted(found.length, "record")
    : `${words.count(shown)} of the latest ${words.count(found.length)}`);
  byId("more").hidden = found.length <= shown;
}

function refilter() {
  shown = PAGE;
  list.scrollTop = 0;
  draw();
}

/**
 * Shows only the calls of this sandbox and host.
 * @param {Scope} wanted
 */
export function narrow(wanted) {
  scope = wanted;
  drawChips();
  refilter();
  document.dispatchEvent(new Event("narrowed"));
}

/** @param {Entry[]} added oldest first */
export function addCalls(added) {
  const room = { notable: KEPT, ordinary: KEPT };
  const newest = added.map((entry) => ({ ...entry, text: textOf(entry) })).reverse();

  entries = [...newest, ...entries].filter(({ call }) =>
    room[isNotable(call) ? "notable" : "ordinary"]-- > 0);
  draw();
}

function togglePause() {
  isPausedByHand = !frozen;
  if (frozen) {
    for (const open of list.querySelectorAll("[aria-expanded=true]")) {
      /** @type {HTMLElement} */ (open).click();
    }
  }
  draw();
}

/** @param {"nextElementSibling" | "previousElementSibling"} direction */
function move(direction) {
  const current = list.querySelector("li:focus-within");
  (current ? current[direction] : list.firstElementChild)?.querySelector("button")?.focus();
}

/** @type {Record<string, (() => void) | undefined>} */
const shortcuts = {
  "/": () => search.focus(),
  j: () => move("nextElementSibling"),
  k: () => move("previousElementSibling"),
  c: () => /** @type {?HTMLElement} */ (list.querySelector("li:focus-within .copy"))?.click(),
  p: togglePause,
  Escape: () => {
    search.value = "";
    narrow({});
  },
};

/** @param {KeyboardEvent} event */
function shortcutFor({ key, target }) {
  if (target === search && key !== "Escape") {
    return key === "Enter" || key === "ArrowDown" ? shortcuts.j : undefined;
  }
  if (key === "ArrowDown" && list.matches(":focus-within")) return shortcuts.j;
  if (key === "ArrowUp" && list.matches(":focus-within")) return shortcuts.k;
  return shortcuts[key];
}

document.addEventListener("keydown", (event) => {
  const action = shortcutFor(event);
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
});
list.addEventListener("focusin", placeTabStop);
search.addEventListener("input", refilter);
byId("verdicts").addEventListener("change", ({ target }) => {
  verdict = /** @type {HTMLInputElement} */ (target).value;
  refilter();
});
byId("pause").addEventListener("click", togglePause);
byId("more").addEventListener("click", () => {
  shown += PAGE;
  draw();
});
