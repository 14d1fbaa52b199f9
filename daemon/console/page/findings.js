// The findings of the report, grouped by kind, with the most severe first.

import { narrow } from "./calls.js";
import { button, byId, element, reconcile, say } from "./dom.js";
import * as words from "./words.js";

/** @typedef {import("./api.js").Finding} Finding */

/** @param {Finding} finding */
function showCalls({ kind, sandbox, host }) {
  // The host of a burst is the domain that its names share.
  narrow({ sandbox, host: kind === "dns_burst" ? null : host });
  byId("calls").scrollIntoView({ block: "nearest" });
}

/** @param {Finding[]} alike */
function group([{ severity, title, advice }]) {
  const parts = advice.split("`").map((part, at) => (at % 2 ? element("code", "", part) : part));
  const made = element("details", severity,
    element("summary", "",
      element("span", "severity", severity), element("b", "", title), element("span", "count")),
    element("p", "", ...parts),
    element("div", "cases"));

  made.open = severity === "high";
  return made;
}

/** @param {HTMLElement} child @param {Finding[]} alike */
function update(child, alike) {
  const cases = alike.map((finding, at) => ({ ...finding, at }));

  say(child.getElementsByClassName("count")[0], words.count(alike.length));
  reconcile(/** @type {HTMLElement} */ (child.lastElementChild), cases, {
    key: ({ at, sandbox, host }) => `${at} ${sandbox} ${host}`,
    make: (finding) => button("case", () => showCalls(finding)),
    update: (each, { message }) => say(each, message),
  });
}

/** @param {import("./api.js").Report} report */
export function showFindings({ findings, omitted }) {
  const kinds = [...new Set(findings.map(({ kind }) => kind))];
  const groups = kinds.map((kind) => findings.filter((finding) => finding.kind === kind));

  reconcile(byId("finding-list"), groups, { key: ([{ kind }]) => kind, make: group, update });
  const rest = omitted.findings ? `${words.count(omitted.findings)} more in audit report · ` : "";
  say(byId("finding-count"), findings.length ? `${rest}times in UTC` : "");
  byId("no-findings").hidden = findings.length > 0;
}
