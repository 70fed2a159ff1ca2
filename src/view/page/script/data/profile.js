// The profile as the page holds it. Large tables are objects of equally long columns.
import { ColumnReader, readBlock } from './blocks.js';

/** As `enum code_kind` in calls.h. */
export const CODE_KINDS = ['program', 'library', 'kernel', 'generated', 'language', 'unknown', 'thread'];
export const PROGRAM = CODE_KINDS.indexOf('program');
export const LIBRARY = CODE_KINDS.indexOf('library');
export const KERNEL = CODE_KINDS.indexOf('kernel');
export const LANGUAGE = CODE_KINDS.indexOf('language');
export const UNKNOWN = CODE_KINDS.indexOf('unknown');
export const THREAD = CODE_KINDS.indexOf('thread');

/** Of `enum code_origin`: libc, and the standard libraries of languages. Higher is nearer the user. */
export const RUNTIME = 1;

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
 * @property {boolean} isBytes
 * @property {number} nsPerPeriod 0 if the event says nothing about time.
 *
 * @typedef {{file: number, number: number, text: ?string, outdated?: boolean}} Line
 *
 * @typedef {object} Finding A sentence of the summary, and where its evidence is: see findings.h.
 * @property {string} text
 * @property {string} name
 * @property {number} reason
 * @property {string} holderName
 * @property {number} holderReason
 * @property {number[]} tids
 * @property {number} pid
 * @property {boolean} isDeadlock
 * @property {number} slowNs
 * @property {number} from
 * @property {number} to
 *
 * @typedef {{name: string, medianNs: number, longestNs: number, counts: number[]}} Histogram
 *   As in latency.h.
 *
 * @typedef {object} Functions
 * @property {string[]} name Whole.
 * @property {string[]} folded Without template arguments; empty if it has none.
 * @property {string[]} shown Set by showNames.
 * @property {string[]} binary
 * @property {string[]} file
 * @property {number[]} kind
 * @property {number[]} origin
 * @property {number[]} inlined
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
 * @property {Finding[]} findings
 * @property {string[]} heapAnswer
 * @property {number} heldSteps
 * @property {Histogram[]} histograms
 * @property {string[]} remarks
 * @property {{name: string, heading: string}[]} labels
 * @property {string[]} labelTexts The values of all labels. The first stands for none.
 * @property {Part[]} parts
 * @property {SampledEvent[]} events
 * @property {Functions} functions
 * @property {string[]} files
 * @property {Line[]} lines
 * @property {{pid: number, name: string, parent: number, commandLine: string}[]} processes
 * @property {{process: number, tid: number, name: string, idle: boolean}[]} tracks Threads.
 *
 * @typedef {Description & {
 *   sampledTracks: number[],
 *   labelSets: Int32Array[],
 *   nodes: ReturnType<typeof readNodes>,
 *   entries: ReturnType<typeof readEntries>,
 *   held: ReturnType<typeof readHeld>,
 *   moments: ReturnType<typeof readMoments>,
 * }} Profile
 */

/**
 * The call tree. Node 0 is above all, and its children name threads. The nodes under node N are
 * those from N + 1 up to end[N].
 * @param {ColumnReader} columns
 * @param {{func: Int32Array, line: Int32Array, origin: Int32Array}} calls
 */
function readNodes(columns, calls) {
  const stepsUp = columns.ids();
  const call = columns.ids();
  const count = call.length;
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
    func: call.map((id) => calls.func[id]),
    origin: call.map((id) => calls.origin[id]),
    /** A position in `lines`, or -1. */
    line: call.map((id) => calls.line[id] - 1),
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
    /** A position in each of `labelSets`. */
    labels: columns.ids(),
    /** For a wait: the program's own function in its stack and in its waker's, or 0. */
    own: columns.ids(),
    wakerOwn: columns.ids(),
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
 * Bytes that an entry held from one step of the recording up to another: see held.h.
 * @param {ColumnReader} columns
 * @param {Int32Array} firstEntries Of each track.
 */
function readHeld(columns, firstEntries) {
  const tracks = columns.ids();
  const entry = columns.ids().map((row, i) => firstEntries[tracks[i]] + row);
  return { entry, from: columns.ids(), until: columns.ids(), bytes: columns.numbers() };
}

/**
 * Single samples, by track and then by time. Each covers the time from its start to its end.
 * @param {ColumnReader} columns
 * @param {Description} description
 * @param {ReturnType<typeof readEntries>} entries
 * @param {Int32Array} firstEntries Of each track.
 */
function readMoments(columns, { tracks, events, tickNs, histograms }, entries, firstEntries) {
  const units = columns.numbers();
  const trackStarts = findTrackStarts(columns.steps(), tracks.length);
  const entry = columns.ids();
  const endNs = columns.numbers();
  const period = columns.numbers();
  const summed = columns.ids();
  const bins = histograms.map(() => columns.ids());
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
  return { trackStarts, entry, startNs, endNs, period, summed, bins };
}

/** @returns {Promise<Profile>} */
export async function loadProfile() {
  const [words, stacks, times] = await Promise.all(
    ['description', 'stacks', 'moments'].map(readBlock));
  /** @type {Description} */
  const description = JSON.parse(new TextDecoder().decode(words));
  const columns = new ColumnReader(stacks);
  const calls = { func: columns.ids(), line: columns.ids(), origin: columns.ids() };
  const labelSets = description.labels.map(() => columns.ids());
  const nodes = readNodes(columns, calls);
  const entries = readEntries(columns);
  const firstEntries = findTrackStarts(entries.track, description.tracks.length);
  const held = readHeld(columns, firstEntries);
  const moments = readMoments(new ColumnReader(times), description, entries, firstEntries);
  // The other tracks are only known as wakers.
  const sampledTracks = [...description.tracks.keys()].filter((id) => firstEntries[id] < firstEntries[id + 1]);
  return { ...description, sampledTracks, labelSets, nodes, entries, held, moments };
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
  return functions.shown[nodes.func[node]];
}

/**
 * @param {Profile} profile
 * @param {number} node
 */
export function kindOf({ nodes, functions }, node) {
  return functions.kind[nodes.func[node]];
}

/**
 * Chooses how functions are named everywhere.
 * @param {Profile} profile
 * @param {boolean} whole With their template arguments.
 */
export function showNames({ functions }, whole) {
  const { name, folded, inlined } = functions;
  functions.shown = name.map((text, func) =>
    ((!whole && folded[func].replaceAll('<>', '<…>')) || text) + (inlined[func] ? ' (inlined)' : ''));
}

/**
 * Where a function is: "server, parser.c".
 * @param {Profile} profile
 * @param {number} func
 */
export function homeOf({ functions }, func) {
  return [functions.binary[func], functions.file[func]].filter(Boolean).join(', ');
}
