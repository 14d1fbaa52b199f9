// Sandboxes on the left, hosts on the right, and a line for each route between them.

import { narrow, scope } from "./calls.js";
import { button, byId, element, fill, reconcile, say, shape, visible } from "./dom.js";
import * as words from "./words.js";

/** @typedef {import("./api.js").Route} Route */
/** @typedef {import("./api.js").Figures & {name: string}} Place */
/** @typedef {"sandbox" | "host"} Side */

const SANDBOXES = 6;
const HOSTS = 11;
// How many of those places are kept for the most refused, however few calls they have.
const REFUSED_HOSTS = 4;

/** @type {?import("./api.js").Report} */
let report = null;
/** @type {?import("./calls.js").Scope} what the pointer or the focus is on */
let pointed = null;
/** @type {[Route, SVGElement][]} */
let lines = [];

function highlight() {
  const { sandbox, host } = pointed ?? scope;
  for (const [route, line] of lines) {
    const isOff = (sandbox && route.sandbox !== sandbox) || (host && route.host !== host);
    line.classList.toggle("dim", Boolean(isOff));
  }
}

/** @param {Side} side @param {string} name */
function node(side, name) {
  const toggle = () => narrow({ ...scope, [side]: scope[side] === name ? null : name });
  const made = button("node", toggle,
    element("b", "", element("bdi", "", name)), element("span", ""));

  for (const type of ["pointerenter", "focus", "pointerleave", "blur"]) {
    made.addEventListener(type, () => {
      pointed = type === "pointerenter" || type === "focus" ? { [side]: name } : null;
      highlight();
    });
  }
  return made;
}

/** @param {string} id @param {Side} side @param {Place[]} places */
function drawSide(id, side, places) {
  reconcile(byId(id), places, {
    key: ({ name }) => name,
    make: ({ name }) => node(side, name),
    update: (child, { name, calls, refused }) => {
      say(child.children[1], words.count(calls));
      child.title =
        visible(`${name}: ${words.counted(calls, "call")}, ${words.count(refused)} refused`);
      child.classList.toggle("is-refused", refused === calls);
      child.setAttribute("aria-pressed", String(scope[side] === name));
    },
  });
}

/**
 * The columns spread their nodes evenly.
 * @param {Place[]} places @param {?string} name
 */
function level(places, name) {
  return (100 * (places.findIndex((place) => place.name === name) + 0.5)) / places.length;
}

/** @param {Route[]} routes @param {Place[]} sandboxes @param {Place[]} hosts */
function drawRoutes(routes, sandboxes, hosts) {
  const most = Math.max(...routes.map(({ calls }) => calls));
  const picture = shape("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" });

  lines = routes.flatMap((route) => {
    const from = level(sandboxes, route.sandbox), to = level(hosts, route.host);
    const d = `M0 ${from}C50 ${from} 50 ${to} 100 ${to}`;
    /** @type {[string, number][]} */
    const parts = [
      [route.secrets.length ? "secret" : "allowed", route.calls - route.refused],
      ["refused", route.refused],
    ];
    return parts.filter(([, calls]) => calls).map(([kind, calls]) => {
      const width = 1 + 7 * Math.sqrt(calls / most);
      const line = shape("path", { d, class: kind, "stroke-width": width });
      return /** @type {[Route, SVGElement]} */ ([route, line]);
    });
  });
  fill(picture, ...lines.map(([, line]) => line));
  fill(byId("map-routes"), picture);
  highlight();
}

/** @param {Route[]} routes most calls first @returns {Place[]} */
function chooseHosts(routes) {
  /** @type {Map<string, Place>} */
  const hosts = new Map();
  for (const route of routes) {
    const name = route.host ?? "";
    const sum = hosts.get(name) ?? { ...route, name, calls: 0, refused: 0 };
    hosts.set(name,
      { ...sum, calls: sum.calls + route.calls, refused: sum.refused + route.refused });
  }
  const all = [...hosts.values()];
  const refused = all.filter((host) => host.refused).sort((a, b) => b.refused - a.refused);
  return [...new Set([...refused.slice(0, REFUSED_HOSTS), ...all])].slice(0, HOSTS);
}

function draw() {
  if (!report) return;
  const named = report.sandboxes.flatMap((row) =>
    (row.sandbox ? { ...row, name: row.sandbox } : []));
  const sandboxes = named.slice(0, SANDBOXES).sort((a, b) => a.name.localeCompare(b.name));
  const routes = report.routes.filter((route) => route.host && level(sandboxes, route.sandbox) > 0);
  const hosts = chooseHosts(routes);

  // A host stands across from the sandboxes that call it, so that few lines cross.
  const middle = (/** @type {Place} */ host) => {
    const own = routes.filter((route) => route.host === host.name);
    return own.reduce((sum, route) => sum + level(sandboxes, route.sandbox), 0) / own.length;
  };
  hosts.sort((a, b) => middle(a) - middle(b) || a.name.localeCompare(b.name));
  drawSide("map-sandboxes", "sandbox", sandboxes);
  drawSide("map-hosts", "host", hosts);
  drawRoutes(routes.filter((route) => level(hosts, route.host) > 0), sandboxes, hosts);

  const allHosts = report.hosts.filter(({ host }) => host).length + report.omitted.hosts;
  const allSandboxes = named.length + report.omitted.sandboxes;
  say(byId("map-note"), !sandboxes.length ? "No sandbox has made a call."
    : hosts.length === allHosts && sandboxes.length === allSandboxes ? ""
      : `${hosts.length} of ${words.counted(allHosts, "host")}, called by ` +
        `${sandboxes.length} of ${words.count(allSandboxes)} sandboxes`);
}

/** @param {import("./api.js").Report} latest */
export function showMap(latest) {
  report = latest;
  draw();
}

document.addEventListener("narrowed", draw);
