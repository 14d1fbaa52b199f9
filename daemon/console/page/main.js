// Asks for news once a second, and hands it to the parts of the page.

import * as api from "./api.js";
import { addCalls } from "./calls.js";
import { byId, say } from "./dom.js";
import { showFindings } from "./findings.js";
import { showHeld } from "./held.js";
import { showMap } from "./map.js";
import { showOverview } from "./overview.js";
import * as words from "./words.js";

const INTERVAL = 1000;

/** @param {string} tone @param {string} text */
function showStatus(tone, text) {
  byId("status").className = tone;
  say(byId("status"), text);
}

/** @param {api.News} news */
function showLog({ since, calls, report, trouble }) {
  byId("main").hidden = false;
  say(byId("since"), `since ${words.moment(since - (since % 60_000))}`);
  say(byId("trouble"), trouble ? `Calls may be missing: ${trouble}` : "");
  byId("trouble").hidden = !trouble;
  if (!report) return;
  addCalls(calls);
  showOverview(report);
  showMap(report);
  showFindings(report);
}

/**
 * Returns how many daemons answered. A socket can outlast its daemon.
 * @param {string[]} daemons
 */
async function pollDaemons(daemons) {
  const results = await Promise.allSettled(daemons.map(api.pending));
  const answers = results.flatMap((result) => (result.status === "fulfilled" ? result.value : []));

  showHeld(answers.flatMap(({ pending }) => pending),
    answers.reduce((sum, { count }) => sum + count, 0));
  return answers.length;
}

/** @param {number} after */
async function poll(after) {
  const news = await api.news(after).catch((/** @type {unknown} */ error) =>
    (error instanceof api.Refusal && error.status === 401 ? "locked" : "lost"));

  if (news === "locked") {
    byId("main").hidden = true;
    byId("locked").hidden = false;
    showStatus("lost", "Locked");
    return;
  }
  if (news === "lost") {
    showHeld([], 0);
    showStatus("lost", "The console has stopped");
  } else {
    showLog(news);
    const running = await pollDaemons(news.daemons);
    if (news.percent !== undefined) showStatus("busy", `Reading the log · ${news.percent}%`);
    else showStatus(running ? "live" : "", running ? "Live" : "No daemon is running");
  }
  setTimeout(poll, INTERVAL, news === "lost" ? after : news.count);
}

// A new link to the same port differs only in its fragment, which loads no page by itself.
addEventListener("hashchange", () => location.reload());
api.redeem().then(() => poll(0));
