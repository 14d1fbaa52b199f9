// Formats numbers, times and addresses for people.

const DAY = 86_400_000;

/** @param {number} number */
export function count(number) {
  const notation = number < 100_000 ? "standard" : "compact";
  return number.toLocaleString("en", { notation, maximumFractionDigits: 1 });
}

/** @param {number} number @param {string} noun */
export function counted(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {number} bytes */
export function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), units.length - 1);
  const number = bytes / 1024 ** power;
  return `${number.toFixed(power && number < 100 ? 1 : 0)} ${units[power]}`;
}

/** @param {number} milliseconds */
export function duration(milliseconds) {
  if (milliseconds < 1000) return `${Math.round(milliseconds)} ms`;
  if (milliseconds < 100_000) return `${Number((milliseconds / 1000).toFixed(1))} s`;
  if (milliseconds < 6_000_000) return `${Math.round(milliseconds / 60_000)} min`;
  return `${Math.round(milliseconds / 3_600_000)} h`;
}

/**
 * In the browser's time zone.
 * @param {number | string} time
 */
export function clock(time) {
  return new Date(time).toLocaleTimeString("en-GB");
}

/**
 * As clock(), with the date unless it is today's.
 * @param {number} time
 */
export function moment(time) {
  const date = new Date(time);
  const isToday = Math.abs(Date.now() - time) < DAY && date.getDate() === new Date().getDate();
  const day = date.toLocaleDateString("en-GB", { day: "numeric", month: "short" });
  return (isToday ? "" : `${day} `) + clock(time).replace(/:00$/, "");
}

/**
 * Formats a call's origin the way a rule spells it.
 * @param {{scheme?: ?string, host?: ?string, port?: ?number}} call
 */
export function origin({ scheme, host, port }) {
  if (!scheme || !host) return host ?? "";
  const usual = scheme === "http" ? 80 : scheme === "tcp" ? 0 : 443;
  const name = host.includes(":") ? `[${host}]` : host;
  return (scheme === "https" ? "" : `${scheme}://`) + name + (port === usual ? "" : `:${port}`);
}

/**
 * Keeps a path such as ".example.com/" from reading as the end of the host.
 * @param {?string} [text]
 */
export function path(text) {
  return !text || text.startsWith("/") ? text ?? "" : ` ${text}`;
}

/** @param {string} name a reason or a flag */
export function phrase(name) {
  return name.replaceAll("_", " ");
}
