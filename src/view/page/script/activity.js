// What threads were doing when: the rows of the timeline, and what covers each pixel of them.
import { plural } from './format.js';

/**
 * @typedef {import('./profile.js').Profile} Profile
 * @typedef {import('./views.js').View} View
 * @typedef {[number, number]} Span From and to, in ns.
 *
 * @typedef {object} Row
 * @property {'process' | 'group' | 'thread' | 'idle'} kind A group is a process with rows below it.
 * @property {number} process
 * @property {number[]} tracks
 * @property {string} name
 * @property {string} note
 */

/**
 * The first of a track's moments that ends after a time.
 * @param {Profile} profile
 * @param {number} track
 * @param {number} timeNs
 */
function firstMomentAfter({ moments }, track, timeNs) {
  let [low, high] = [moments.trackStarts[track], moments.trackStarts[track + 1]];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (moments.endNs[middle] < timeNs) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * Calls `visit` for each moment of the tracks that the view draws within a span.
 * @param {Profile} profile
 * @param {View} view
 * @param {Iterable<number>} tracks
 * @param {Span} span
 * @param {(moment: number) => void} visit
 */
function visitMoments(profile, { inTimeline }, tracks, [fromNs, toNs], visit) {
  const { moments, entries } = profile;
  for (const track of tracks) {
    const end = moments.trackStarts[track + 1];
    for (let i = firstMomentAfter(profile, track, fromNs); i < end; i++) {
      if (moments.startNs[i] < toNs && inTimeline[entries.event[moments.entry[i]]]) visit(i);
    }
  }
}

/**
 * For each reason and each of `count` equal slices of a span, how many threads were in that state
 * on average. For an event that is not time, its period.
 * @param {Profile} profile
 * @param {View} view
 * @param {Iterable<number>} tracks
 * @param {Span} span
 * @param {number} count
 */
export function measureActivity(profile, view, tracks, span, count) {
  const { moments, entries } = profile;
  const scale = count / (span[1] - span[0]);
  // Each holds the change from one slice to the next, so that a long wait costs no more than a short.
  const levels = profile.reasons.map(() => new Float64Array(count + 2));
  const step = (/** @type {Float64Array} */ level, /** @type {number} */ timeNs, height = 1) => {
    const x = Math.min(Math.max((timeNs - span[0]) * scale, 0), count);
    const slice = Math.floor(x);
    level[slice] += height * (1 - (x - slice));
    level[slice + 1] += height * (x - slice);
  };
  visitMoments(profile, view, tracks, span, (moment) => {
    const level = levels[entries.reason[moments.entry[moment]]];
    const { startNs, endNs, period } = moments;
    const height = view.isTime ? 1 : period[moment] / (endNs[moment] - startNs[moment]) / scale;
    step(level, startNs[moment], height);
    step(level, endNs[moment], -height);
  });
  for (const level of levels) for (let x = 1; x < count; x++) level[x] += level[x - 1];
  return levels.map((level) => level.subarray(0, count));
}

/**
 * The moment that covers the most of a short span, or -1.
 * @param {Profile} profile
 * @param {View} view
 * @param {number[]} tracks
 * @param {Span} span
 */
export function findMoment(profile, view, tracks, span) {
  const { startNs, endNs } = profile.moments;
  let [best, most] = [-1, 0];
  visitMoments(profile, view, tracks, span, (moment) => {
    const covered = Math.min(endNs[moment], span[1]) - Math.max(startNs[moment], span[0]);
    if (covered > most) [best, most] = [moment, covered];
  });
  return best;
}

/**
 * The processes that were sampled within a span, in the order in which they began; those that began
 * together, and the threads of each, by how much they ran.
 * @param {Profile} profile
 * @param {View} view
 * @param {Span} span
 */
export function listProcesses(profile, view, span) {
  const { moments, entries } = profile;
  const work = new Float64Array(profile.tracks.length);
  /** @type {Map<number, {process: number, tracks: number[], firstNs: number, work: number}>} */
  const found = new Map();
  profile.tracks.forEach(({ process }, track) => {
    let firstNs = Infinity;
    visitMoments(profile, view, [track], span, (moment) => {
      firstNs = Math.min(firstNs, Math.max(moments.startNs[moment], span[0]));
      if (!entries.reason[moments.entry[moment]]) work[track] += moments.period[moment];
    });
    if (firstNs === Infinity) return;
    const group = found.get(process) ?? { process, tracks: [], firstNs, work: 0 };
    found.set(process, group);
    group.tracks.push(track);
    group.firstNs = Math.min(group.firstNs, firstNs);
    group.work += work[track];
  });
  const stage = (/** @type {number} */ timeNs) => Math.floor(50 * (timeNs - span[0]) / (span[1] - span[0]));
  for (const { tracks } of found.values()) tracks.sort((a, b) => work[b] - work[a]);
  return [...found.values()].sort((a, b) => stage(a.firstNs) - stage(b.firstNs) || b.work - a.work);
}

/**
 * A long command line gives way to the files in it, which tell one compiler from the next.
 * @param {string} commandLine
 */
function shorten(commandLine) {
  if (commandLine.length <= 32) return commandLine;
  const words = commandLine.split(' ').slice(1);
  const files = words.filter((word) => /^[^-].*\w\.[a-z]\w*$/i.test(word));
  return `… ${(files.length ? files : words).join(' ')}`;
}

/**
 * The row of a process, and those of its threads if it has several.
 * @param {Profile} profile
 * @param {{process: number, tracks: number[]}} group
 * @param {boolean} foldIdle
 * @returns {Row[]}
 */
export function rowsOfProcess(profile, { process, tracks }, foldIdle) {
  const { name, pid, commandLine } = profile.processes[process];
  const note = `${pid}  ${shorten(commandLine)}`;
  const idle = tracks.filter((track) => foldIdle && profile.tracks[track].idle);
  const active = tracks.filter((track) => !foldIdle || !profile.tracks[track].idle);
  /** @type {Row[]} */
  const threads = active.map((track) => {
    const thread = profile.tracks[track];
    return { kind: 'thread', process, tracks: [track], name: thread.name, note: `${thread.tid}` };
  });
  /** @type {Row[]} */
  const rows = threads.length === 1 ? [{ ...threads[0], kind: 'process', note }]
    : [{ kind: 'group', process, tracks: active, name, note }, ...threads];
  if (idle.length) {
    rows.push({ kind: 'idle', process, tracks: idle, name: '', note: plural(idle.length, 'idle thread') });
  }
  return rows;
}
