// Builds elements. Text is only ever added as text, so no name can become markup.

/** @typedef {Node | string | false | null | undefined} Content */

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {HTMLElement} T
 * @param {T} element
 * @param {Content[]} contents
 */
export function fill(element, ...contents) {
  element.replaceChildren(.../** @type {(Node | string)[]} */ (contents.filter(Boolean)));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {string | Partial<HTMLElementTagNameMap[K]>} properties Or just the classes.
 * @param {Content[]} contents
 */
export function make(tag, properties, ...contents) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === 'string' ? { className: properties } : properties);
  return fill(element, ...contents);
}

/**
 * A name that may be cut. One with scopes, folders or a thread loses its start, as its end says the most.
 * @param {string} text
 */
export function nameSpan(text, className = 'name') {
  const isQualified = /::|\/| in |\+0x|[\w)]\.[A-Za-z_<$](?!.*\.\d+$)/.test(text);
  return isQualified ? make('span', `${className} qualified`, make('bdi', { dir: 'ltr' }, text))
    : make('span', className, text);
}

/**
 * @param {string} color The name of a colour in page.css.
 */
export function swatch(color) {
  const element = make('i', 'swatch');
  element.style.background = `var(--${color})`;
  return element;
}

/**
 * Puts a bar behind an element's contents.
 * @template {HTMLElement} T
 * @param {T} element
 * @param {number} share From 0 to 1.
 * @param {string} color
 */
export function withBar(element, share, color) {
  element.classList.add('barred');
  element.style.setProperty('--share', `${Math.min(100 * share, 100)}%`);
  element.style.setProperty('--bar', `var(--${color})`);
  return element;
}

/**
 * Whether an element has the focus, and the user is at the keyboard to care.
 * @param {Element} element
 */
export function hasKeyboard(element) {
  return document.activeElement === element && document.body.classList.contains('keyboard');
}

/**
 * Runs the action that a key stands for, if any, and then keeps the key from doing anything else.
 * @param {KeyboardEvent} event
 * @param {Record<string, () => void>} actions
 */
export function dispatchKey(event, actions) {
  if (event.ctrlKey || event.metaKey || event.altKey || !(event.key in actions)) return;
  event.preventDefault();
  event.stopPropagation();
  actions[event.key]();
}

/**
 * @param {MouseEvent} event
 * @param {Content[]} contents
 */
export function showTooltip(event, contents) {
  const tooltip = fill(byId('tooltip'), ...contents);
  tooltip.hidden = false;
  const { offsetWidth, offsetHeight } = tooltip;
  const left = Math.min(event.clientX + 12, document.body.clientWidth - offsetWidth - 8);
  const below = event.clientY + 18;
  const top = below + offsetHeight < innerHeight ? below : event.clientY - offsetHeight - 10;
  tooltip.style.translate = `${Math.max(left, 4)}px ${Math.max(top, 4)}px`;
}

export function hideTooltip() {
  byId('tooltip').hidden = true;
}

/**
 * Tells a screen reader what a canvas shows.
 * @param {string} text
 */
export function announce(text) {
  byId('announcer').textContent = text;
}
