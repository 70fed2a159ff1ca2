// What threads were doing when: the rows of the timeline, and what covers each pixel of them.
import { formatTime, plural } from '../widgets/format.js';
import { keepsBin } from '../state.js';

/**
 * @typedef {import('./profile.js').Profile} Profile
 * @typedef {import('../scene.js').Scene} Scene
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
 * Calls `visit` for each moment of the tracks that is drawn within a span.
 * @param {Scene} scene
 * @param {Iterable<number>} tracks
 * @param {Span} span
 * @param {(moment: number) => void} visit
 */
function visitMoments({ profile, state, drawn, bins }, tracks, [fromNs, toNs], visit) {
  const { moments } = profile;
  for (const track of tracks) {
    const end = moments.trackStarts[track + 1];
    for (let i = firstMomentAfter(profile, track, fromNs); i < end; i++) {
      if (moments.startNs[i] < toNs && drawn[moments.entry[i]] && keepsBin(state, bins[i])) visit(i);
    }
  }
}

/**
 * For each reason and each of `count` equal slices of a span, how many threads were in that state
 * on average. For an event that is not time, its period.
 * @param {Scene} scene
 * @param {Iterable<number>} tracks
 * @param {Span} span
 * @param {number} count
 */
export function measureActivity(scene, tracks, span, count) {
  const { profile } = scene;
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
  visitMoments(scene, tracks, span, (moment) => {
    const level = levels[entries.reason[moments.entry[moment]]];
    const { startNs, endNs, period } = moments;
    const height = scene.view.isTime ? 1 : period[moment] / (endNs[moment] - startNs[moment]) / scale;
    step(level, startNs[moment], height);
    step(level, endNs[moment], -height);
  });
  for (const level of levels) for (let x = 1; x < count; x++) level[x] += level[x - 1];
  return levels.map((level) => level.subarray(0, count));
}

/**
 * The moment that covers the most of a short span, or -1.
 * @param {Scene} scene
 * @param {number[]} tracks
 * @param {Span} span
 */
export function findMoment(scene, tracks, span) {
  const { profile } = scene;
  const { startNs, endNs } = profile.moments;
  let [best, most] = [-1, 0];
  visitMoments(scene, tracks, span, (moment) => {
    const covered = Math.min(endNs[moment], span[1]) - Math.max(startNs[moment], span[0]);
    if (covered > most) [best, most] = [moment, covered];
  });
  return best;
}

/**
 * The processes that were sampled within a span, in the order that the state asks for. Those that
 * began together, and the threads of each, go by how much they ran.
 * @param {Scene} scene
 * @param {Span} span
 */
export function listProcesses(scene, span) {
  const { profile } = scene;
  const { moments, entries } = profile;
  const work = new Float64Array(profile.tracks.length);
  /** @type {Map<number, {process: number, tracks: number[], firstNs: number, lastNs: number, work: number}>} */
  const found = new Map();
  profile.tracks.forEach(({ process }, track) => {
    let [firstNs, lastNs] = [Infinity, 0];
    visitMoments(scene, [track], span, (moment) => {
      firstNs = Math.min(firstNs, Math.max(moments.startNs[moment], span[0]));
      lastNs = Math.min(moments.endNs[moment], span[1]);
      if (!entries.reason[moments.entry[moment]]) work[track] += moments.period[moment];
    });
    if (firstNs === Infinity) return;
    const group = found.get(process) ?? { process, tracks: [], firstNs, lastNs, work: 0 };
    found.set(process, group);
    group.tracks.push(track);
    group.firstNs = Math.min(group.firstNs, firstNs);
    group.lastNs = Math.max(group.lastNs, lastNs);
    group.work += work[track];
  });
  const stage = (/** @type {number} */ timeNs) => Math.floor(50 * (timeNs - span[0]) / (span[1] - span[0]));
  for (const { tracks } of found.values()) tracks.sort((a, b) => work[b] - work[a]);
  const { order } = scene.state;
  const rank = (/** @type {{firstNs: number, lastNs: number}} */ { firstNs, lastNs }) =>
    (order === 'duration' ? firstNs - lastNs : order === 'work' ? 0 : stage(firstNs));
  return [...found.values()].sort((a, b) => rank(a) - rank(b) || b.work - a.work);
}

/**
 * A long command line gives way to the files in it, which tell one compiler from the next.
 * @param {string} commandLine
 */
function shorten(commandLine) {
  // A server that sets its title has one quoted word.
  if (/^'[^']*'$/.test(commandLine)) return commandLine.slice(1, -1).replace(/^\S+: /, '');
  if (commandLine.length <= 32) return commandLine;
  const words = commandLine.split(' ').slice(1);
  const files = words.filter((word) => /^[^-].*\w\.[a-z]\w*$/i.test(word));
  return `… ${(files.length ? files : words).join(' ')}`;
}

/**
 * The row of a process, and those of its threads if it has several.
 * @param {Profile} profile
 * @param {{process: number, tracks: number[], firstNs: number, lastNs: number}} group
 * @param {import('../state.js').State} state
 * @returns {Row[]}
 */
export function rowsOfProcess(profile, { process, tracks, firstNs, lastNs }, state) {
  const foldIdle = !state.idle;
  const { name, pid, commandLine } = profile.processes[process];
  const note = `${state.order === 'duration' ? formatTime(lastNs - firstNs) : pid}  ${shorten(commandLine)}`;
  const idle = tracks.filter((track) => foldIdle && profile.tracks[track].idle);
  const active = tracks.filter((track) => !foldIdle || !profile.tracks[track].idle);
  /** @type {Row[]} */
  const threads = active.map((track) => {
    const thread = profile.tracks[track];
    return { kind: 'thread', process, tracks: [track], name: thread.name, note: `${thread.tid}` };
  });
  if (!active.length) return [{ kind: 'idle', process, tracks: idle, name, note: `idle, ${note}` }];
  /** @type {Row[]} */
  const rows = threads.length === 1 ? [{ ...threads[0], kind: 'process', note }]
    : [{ kind: 'group', process, tracks: active, name, note }, ...threads];
  if (idle.length) {
    rows.push({ kind: 'idle', process, tracks: idle, name: '', note: plural(idle.length, 'idle thread') });
  }
  return rows;
}
