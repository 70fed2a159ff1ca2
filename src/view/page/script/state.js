// All that the user has chosen. address.js keeps it in the address, so that a view can be passed on.

export const DEFAULT_STATE = {
  /** The id of a view, or '' for the one that tells the most. */
  view: '',
  tab: 'flame',
  /** The range of time, in ns; there is none unless `to` is later than `from`. */
  from: 0,
  to: 0,
  /** The time, in ns, at which to show what memory was held; 0 for the peak. */
  moment: 0,
  /** Positions in the profile's tables; 0 for no filter. A process has its children with it. */
  process: 0,
  track: 0,
  /** The sentence of the answer, counted from 1, whose threads are kept. */
  answer: 0,
  /** The labels that samples must have, as "cpu=3&cgroup=%2Fweb". */
  labels: '',
  /** The function whose calls the histogram counts, or 'requests'; '' for the first there is. */
  histogram: '',
  /** The bins of the requests to keep, from `shortest` to `longest`; or to set against all others. */
  shortest: 0,
  longest: 0,
  compare: false,
  /** Count the waits of idle threads. */
  idle: false,
  /** Show the kernel's frames of waits. */
  kernel: false,
  /** Show inlined functions; start-up code and interpreters; the user's code alone; template arguments. */
  inlined: true,
  runtime: false,
  mine: false,
  templates: false,
  search: '',
  /** The frame that fills the flame graph: one of its nodes, and its row. */
  zoom: 0,
  depth: 0,
  /** What the details are about: a function, the entry of a wait counted from 1, or a process. */
  func: 0,
  wait: 0,
  command: 0,
  /** The id of a table's column, after a minus for the reverse order. */
  sort: '',
  /** Of the timeline's processes. */
  order: 'start',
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
export const NO_SELECTION = { func: 0, wait: 0, command: 0 };
export const NO_BINS = { shortest: 0, longest: 0, compare: false };
export const NO_FILTERS = { from: 0, to: 0, process: 0, track: 0, answer: 0, labels: '', ...NO_BINS };

/**
 * @param {State} state
 * @returns {?[number, number]}
 */
export function rangeOf({ from, to }) {
  return to > from ? [from, to] : null;
}

/**
 * Whether the filter by duration keeps a bin. Without one, it keeps all.
 * @param {State} state
 * @param {number} bin
 */
export function keepsBin({ shortest, longest }, bin) {
  return !longest || (bin >= Math.max(shortest, 1) && bin <= longest);
}
