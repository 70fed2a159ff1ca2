// All that the user has chosen. It lives in the address, so that a view can be passed on.

export const DEFAULT_STATE = {
  /** The id of a view, or '' for the one that tells the most. */
  view: '',
  tab: 'flame',
  /** The range of time, in ns; there is none unless `to` is later than `from`. */
  from: 0,
  to: 0,
  /** Positions in the profile's tables; 0 for no filter. */
  process: 0,
  track: 0,
  /** Count the waits of idle threads. */
  idle: false,
  /** Show the kernel's frames of waits. */
  kernel: false,
  search: '',
  /** The frame that fills the flame graph: one of its nodes, and its row. */
  zoom: 0,
  depth: 0,
  /** What the details are about: a function, or else the entry of a wait, counted from 1. */
  func: 0,
  wait: 0,
  /** The id of a table's column, after a minus for the reverse order. */
  sort: '',
  theme: '',
};

/**
 * @typedef {typeof DEFAULT_STATE} State
 *
 * @callback Update Changes the state, and draws the page again.
 * @param {Partial<State>} changes
 * @param {'step' | 'adjust'} [kind] Back undoes a step, but no adjustment by itself.
 * @returns {void}
 */

export const NO_ZOOM = { zoom: 0, depth: 0 };
export const NO_SELECTION = { func: 0, wait: 0 };
export const NO_FILTERS = { from: 0, to: 0, process: 0, track: 0 };

/**
 * Anyone may have written the address, so what does not fit this profile is dropped.
 * @param {import('./profile.js').Profile} profile
 * @returns {State}
 */
export function readAddress(profile) {
  /** @type {Record<string, number>} */
  const limits = {
    from: profile.durationNs,
    to: profile.durationNs + 1,
    process: profile.processes.length,
    track: profile.tracks.length,
    zoom: profile.nodes.count,
    depth: profile.nodes.count,
    func: profile.functions.name.length,
    wait: profile.entries.node.length + 1,
  };
  const given = new URLSearchParams(location.hash.slice(1));
  const pairs = Object.entries(DEFAULT_STATE).map(([key, usual]) => {
    const text = given.get(key);
    if (text === null) return [key, usual];
    if (typeof usual === 'number') return [key, /^\d+$/.test(text) && +text < limits[key] ? +text : 0];
    return [key, typeof usual === 'boolean' ? text === 'true' : text];
  });
  return Object.fromEntries(pairs);
}

/**
 * @param {State} state
 * @param {boolean} isStep
 */
export function writeAddress(state, isStep) {
  const changed = Object.entries(state)
    .filter(([key, value]) => value !== DEFAULT_STATE[/** @type {keyof State} */ (key)])
    .map(([key, value]) => [key, String(value)]);
  const hash = `#${new URLSearchParams(changed)}`;
  if (hash === (location.hash || '#')) return;
  try {
    history[isStep ? 'pushState' : 'replaceState'](null, '', hash);
  } catch {
    // Some previews forbid it, and Safari does when a key repeats fast. The page works without.
  }
}

/**
 * @param {State} state
 * @returns {?[number, number]}
 */
export function rangeOf({ from, to }) {
  return to > from ? [from, to] : null;
}
