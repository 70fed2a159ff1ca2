// The profile as the page holds it. Large tables are objects of equally long columns.
import { ColumnReader, readBlock } from './blocks.js';

/** As `enum code_kind` in labels.h. */
export const CODE_KINDS = ['program', 'library', 'kernel', 'generated', 'unknown', 'thread'];
export const KERNEL = CODE_KINDS.indexOf('kernel');
export const THREAD = CODE_KINDS.indexOf('thread');

/** WAIT_CPU in format/wait.h: the thread was ready to run all along. */
export const WAITING_FOR_CPU = 8;

/**
 * @typedef {object} Part One recording.
 * @property {string} name
 * @property {string} command
 * @property {string} machine
 * @property {string} health
 * @property {string} whyEmpty
 * @property {string[]} details
 * @property {string[]} warnings
 *
 * @typedef {object} SampledEvent
 * @property {string} name
 * @property {'running' | 'waiting' | 'other'} role
 * @property {number} part
 * @property {number} count
 * @property {boolean} isTime
 * @property {number} nsPerPeriod 0 if the event says nothing about time.
 *
 * @typedef {{file: number, number: number, text: ?string, outdated?: boolean}} Line
 *
 * @typedef {object} Description What description.c and page.c write.
 * @property {number} durationNs
 * @property {number} tickNs
 * @property {boolean} noSource
 * @property {boolean} pruned
 * @property {number} thinning
 * @property {boolean} hasStacks
 * @property {boolean} isComparison
 * @property {number} falseAlarms This and the next two are the constants of analysis/diff/diff.h.
 * @property {number} drift
 * @property {number} kernelAllowance
 * @property {string[]} reasons The first is "running".
 * @property {string[]} summary
 * @property {Part[]} parts
 * @property {SampledEvent[]} events
 * @property {{name: string[], binary: string[], kind: number[], plumbing: number[]}} functions
 * @property {string[]} files
 * @property {Line[]} lines
 * @property {{pid: number, name: string, commandLine: string}[]} processes
 * @property {{process: number, tid: number, name: string, idle: boolean}[]} tracks Threads.
 *
 * @typedef {Description & {
 *   sampledTracks: number[],
 *   nodes: ReturnType<typeof readNodes>,
 *   entries: ReturnType<typeof readEntries>,
 *   moments: ReturnType<typeof readMoments>,
 * }} Profile
 */

/**
 * The call tree. Node 0 is above all, and its children name threads. The nodes under node N are
 * those from N + 1 up to end[N].
 * @param {ColumnReader} columns
 */
function readNodes(columns) {
  const labels = { func: columns.ids(), line: columns.ids(), inlined: columns.ids() };
  const stepsUp = columns.ids();
  const label = columns.ids();
  const count = label.length;
  const parent = new Int32Array(count);
  const depth = new Int32Array(count);
  const end = new Int32Array(count).fill(count);
  for (let node = 1; node < count; node++) {
    let above = node - 1;
    for (let step = 0; step < stepsUp[node]; step++) {
      end[above] = node;
      above = parent[above];
    }
    parent[node] = above;
    depth[node] = depth[above] + 1;
  }
  return {
    count,
    parent,
    depth,
    end,
    func: label.map((id) => labels.func[id]),
    /** A position in `lines`, or -1. */
    line: label.map((id) => labels.line[id] - 1),
    inlined: label.map((id) => labels.inlined[id]),
  };
}

/**
 * The exact sums of the samples that agree in all of these, sorted by track.
 * @param {ColumnReader} columns
 */
function readEntries(columns) {
  return {
    track: columns.steps(),
    event: columns.ids(),
    node: columns.steps(),
    reason: columns.ids(),
    unfinished: columns.ids(),
    wakerTrack: columns.ids(),
    wakerNode: columns.ids(),
    count: columns.numbers(),
    period: columns.numbers(),
    runqueueNs: columns.numbers(),
    /** The root of the sum of the squared periods; empty unless recordings are compared. */
    periodNorm: columns.numbers(),
  };
}

/**
 * Where each track's rows start in a table that is sorted by track; the next track's start ends them.
 * @param {Int32Array} tracks
 * @param {number} trackCount
 */
function findTrackStarts(tracks, trackCount) {
  const starts = new Int32Array(trackCount + 1);
  for (let i = 0; i < tracks.length; i++) starts[tracks[i] + 1]++;
  for (let track = 1; track <= trackCount; track++) starts[track] += starts[track - 1];
  return starts;
}

/**
 * Single samples, by track and then by time. Each covers the time from its start to its end.
 * @param {ColumnReader} columns
 * @param {Description} description
 * @param {ReturnType<typeof readEntries>} entries
 * @param {Int32Array} firstEntries Of each track.
 */
function readMoments(columns, { tracks, events, tickNs }, entries, firstEntries) {
  const units = columns.numbers();
  const trackStarts = findTrackStarts(columns.steps(), tracks.length);
  const entry = columns.ids();
  const endNs = columns.numbers();
  const period = columns.numbers();
  const summed = columns.ids();
  const startNs = new Float64Array(entry.length);
  for (let track = 0; track < tracks.length; track++) {
    for (let i = trackStarts[track], timeNs = 0; i < trackStarts[track + 1]; i++) {
      entry[i] += firstEntries[track];
      const event = entries.event[entry[i]];
      timeNs += endNs[i] * tickNs;
      endNs[i] = timeNs;
      period[i] *= units[event];
      startNs[i] = timeNs - Math.max(period[i] * events[event].nsPerPeriod, 1);
    }
  }
  return { trackStarts, entry, startNs, endNs, period, summed };
}

/** @returns {Promise<Profile>} */
export async function loadProfile() {
  const [words, stacks, times] = await Promise.all(
    ['description', 'stacks', 'moments'].map(readBlock));
  /** @type {Description} */
  const description = JSON.parse(new TextDecoder().decode(words));
  const columns = new ColumnReader(stacks);
  const nodes = readNodes(columns);
  const entries = readEntries(columns);
  const firstEntries = findTrackStarts(entries.track, description.tracks.length);
  const moments = readMoments(new ColumnReader(times), description, entries, firstEntries);
  // The other tracks are only known as wakers.
  const sampledTracks = [...description.tracks.keys()].filter((id) => firstEntries[id] < firstEntries[id + 1]);
  return { ...description, sampledTracks, nodes, entries, moments };
}

/**
 * A node and its callers up to the name of its thread.
 * @param {Profile} profile
 * @param {number} node
 */
export function stackOf({ nodes }, node) {
  const stack = [];
  for (; node; node = nodes.parent[node]) stack.push(node);
  return stack;
}

/**
 * @param {Profile} profile
 * @param {number} node
 */
export function nameOf({ nodes, functions }, node) {
  return functions.name[nodes.func[node]];
}

/**
 * @param {Profile} profile
 * @param {number} node
 */
export function kindOf({ nodes, functions }, node) {
  return functions.kind[nodes.func[node]];
}
