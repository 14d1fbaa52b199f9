// Builds the page. A string only ever becomes a text node.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * Spells out what would be invisible, or would reorder the text around it.
 * @param {string} text
 */
export function visible(text) {
  return text.replace(/[\p{C}\p{Zl}\p{Zp}]/gu, (c) => `\\u{${c.codePointAt(0)?.toString(16)}}`);
}

/** @param {string} id */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/** @param {Element} parent @param {Child[]} children */
export function fill(parent, ...children) {
  parent.replaceChildren(
    ...children.flatMap((child) => (typeof child === "string" ? visible(child) : child || [])),
  );
}

/**
 * Sets the text only if it differs, so that a selection lasts and a screen reader stays quiet.
 * @param {Element} parent @param {string} text
 */
export function say(parent, text) {
  if (parent.textContent !== visible(text)) fill(parent, text);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} classes @param {Child[]} children
 */
export function element(tag, classes, ...children) {
  const made = document.createElement(tag);
  if (classes) made.className = classes;
  fill(made, ...children);
  return made;
}

/** @param {string} classes @param {() => void} pressed @param {Child[]} children */
export function button(classes, pressed, ...children) {
  const made = element("button", classes, ...children);
  made.addEventListener("click", pressed);
  return made;
}

/** @param {string} tag @param {Record<string, string | number>} attributes */
export function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  return made;
}

/**
 * Gives `parent` one child for each item. Existing children are kept, and so are focus and
 * selection.
 * @template Item
 * @param {HTMLElement} parent @param {Item[]} items
 * @param {{key: (item: Item) => string, make: (item: Item) => HTMLElement,
 *   update?: (child: HTMLElement, item: Item) => void}} how
 */
export function reconcile(parent, items, { key, make, update }) {
  const wanted = new Set(items.map(key));
  const focused = document.activeElement;
  /** @type {Map<string, HTMLElement>} */
  const kept = new Map();

  for (const child of /** @type {HTMLElement[]} */ ([...parent.children])) {
    const name = child.dataset.key ?? "";
    if (wanted.has(name)) kept.set(name, child);
    else child.remove();
  }
  items.forEach((item, index) => {
    const child = kept.get(key(item)) ?? make(item);
    child.dataset.key = key(item);
    update?.(child, item);
    if (parent.children[index] === child) return;
    parent.insertBefore(child, parent.children[index] ?? null);
  });
  if (focused instanceof HTMLElement && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
}

let toastTimer = 0;

/** @param {string} text */
export function toast(text) {
  fill(byId("toast"), text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(byId("toast")), 5000);
}
