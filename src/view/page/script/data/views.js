// The kinds of time, and the other events, that a profile can be weighed by.
import { formatBytes, formatCount, formatTime } from '../widgets/format.js';
import { WAITING_FOR_CPU } from './profile.js';

/**
 * @typedef {import('./profile.js').Profile} Profile
 *
 * @typedef {object} View
 * @property {string} id
 * @property {string} name
 * @property {string} hint
 * @property {number[]} scales For each event, the weight of a period of 1; 0 leaves it out.
 * @property {boolean[]} inTimeline For each event.
 * @property {boolean} isTime
 * @property {boolean} isBytes
 * @property {boolean} hasWaits
 * @property {(weight: number) => string} format
 */

/**
 * @param {Profile} profile
 * @param {import('./profile.js').SampledEvent[]} chosen
 * @param {{id: string, name: string, hint: string}} words
 * @returns {View}
 */
function makeView({ events }, chosen, words) {
  const tellsTime = (/** @type {typeof events[0]} */ event) =>
    event.role !== 'other' && event.nsPerPeriod > 0;
  const isTime = chosen.every((event) => event.isTime || tellsTime(event));
  const isBytes = chosen.every((event) => event.isBytes);
  return {
    ...words,
    scales: events.map((event) => (!chosen.includes(event) ? 0 : isTime ? event.nsPerPeriod : 1)),
    inTimeline: events.map((event) =>
      (chosen.every(tellsTime) ? tellsTime(event) : chosen.includes(event))),
    isTime,
    isBytes,
    hasWaits: chosen.some((event) => event.role === 'waiting'),
    format: isTime ? formatTime : isBytes ? formatBytes : formatCount,
  };
}

/** @type {Record<string, {id: string, name: string, hint: string}>} */
const HEAP_WORDS = {
  'heap-alloc': { id: 'allocated', name: 'Allocated', hint: 'Bytes that were asked for' },
  'heap-live': { id: 'kept', name: 'Never freed', hint: 'Bytes held when their process or the recording ended' },
};

/** @param {import('./profile.js').SampledEvent} event */
function wordsFor({ name, role, isTime, isBytes, nsPerPeriod }, position = 0) {
  if (isBytes) return HEAP_WORDS[name];
  if (role === 'waiting') return { id: 'waiting', name: 'Waiting', hint: 'Time off the CPU' };
  if (role === 'other' || !nsPerPeriod) return { id: `event${position}`, name, hint: 'By period' };
  const hint = `Time on a CPU, ${isTime ? 'sampled by' : 'estimated from'} ${name}`;
  return { id: 'running', name: 'Running', hint };
}

/**
 * Events of one role share a view, as a hybrid CPU has one for each kind of core. Two recordings
 * get a view for what both of them have.
 * @param {Profile} profile
 * @returns {View[]}
 */
export function listViews(profile) {
  const { events, isComparison } = profile;
  const views = events.flatMap((event, position) => {
    const alike = events.filter(({ role, name }) => role === event.role && (role !== 'other' || name === event.name));
    const isShared = !isComparison || new Set(alike.map(({ part }) => part)).size === 2;
    return alike[0] === event && isShared ? [makeView(profile, alike, wordsFor(event, position))] : [];
  });
  const timed = ['running', 'waiting'].flatMap((id) => views.filter((view) => view.id === id));
  const others = views.filter((view) => !timed.includes(view));
  if (timed.length === 2 && !isComparison) {
    timed.push(makeView(profile, events.filter(({ role }) => role !== 'other'),
      { id: 'wall', name: 'Wall clock', hint: 'Running and waiting together, over all threads' }));
  }
  if (profile.held.entry.length && !isComparison) {
    others.push(makeView(profile, events.filter(({ isBytes }) => isBytes),
      { id: 'held', name: 'Held', hint: 'Bytes held at one moment' }));
  }
  return [...timed, ...others];
}

/**
 * The view that has the evidence for time spent in some way.
 * @param {View[]} views
 * @param {number} reason
 */
export function viewOfReason(views, reason) {
  const wanted = !reason ? 'running' : reason === WAITING_FOR_CPU ? 'wall' : 'waiting';
  return views.find(({ id }) => id === wanted) ?? views[0];
}

/**
 * Memory, if that was recorded, or else the view that the answer is about. Without one: where the
 * CPU time went if the program wanted a CPU half of the time, and otherwise why it did not.
 * @param {Profile} profile
 * @param {View[]} views
 */
export function chooseView({ entries, durationNs, findings: [answer] }, views) {
  const [held, wall] = ['held', 'wall'].map((wanted) => views.find(({ id }) => id === wanted));
  if (held) return held;
  if (!wall) return views[0];
  if (answer?.name || answer?.reason) return viewOfReason(views, answer.reason);
  const busyNs = entries.period.reduce((sum, period, entry) => {
    const view = entries.reason[entry] === WAITING_FOR_CPU ? wall : views[0];
    return sum + period * view.scales[entries.event[entry]];
  }, 0);
  return busyNs < durationNs / 2 ? wall : views[0];
}
