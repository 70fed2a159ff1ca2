// Weighs the call tree by the chosen view, threads and range of time.
import { KERNEL, kindOf } from './profile.js';
import { keepsBin, rangeOf } from '../state.js';

/**
 * @typedef {import('./profile.js').Profile} Profile
 * @typedef {import('../state.js').State} State
 * @typedef {import('./views.js').View} View
 *
 * @typedef {{self: Float64Array, total: Float64Array}} Layer A weight for each node.
 *
 * @typedef {object} Weights
 * @property {Layer} main
 * @property {(Layer | undefined)[]} parts The same apart by reason; in a comparison, see diff.js.
 * @property {number} whole
 */

/**
 * For each track, whether it is the chosen thread, in the chosen process or a descendant, or else
 * among the threads of the chosen sentence.
 * @param {Profile} profile
 * @param {State} state
 */
export function chooseTracks({ tracks, processes, findings }, state) {
  if (state.track) return tracks.map((_, track) => track === state.track);
  const tids = new Set(findings[state.answer - 1]?.tids);
  if (!state.process) return tracks.map(({ tid }) => !tids.size || tids.has(tid));
  /** @type {number[][]} */
  const children = processes.map(() => []);
  processes.forEach(({ parent }, process) => children[parent].push(process));
  const family = new Set([state.process]);
  for (const process of family) for (const child of children[process]) family.add(child);
  return tracks.map(({ process }) => family.has(process));
}

/**
 * For each entry, the sum of the periods within the range of time, and of their squares.
 * @param {import('../scene.js').Scene} scene
 * @param {(bin: number) => boolean} keeps By the duration of a sample's request.
 */
export function sumMoments({ profile: { entries, moments }, state, bins }, keeps) {
  const [periods, squares] = [0, 1].map(() => new Float64Array(entries.period.length));
  const [from, to] = rangeOf(state) ?? [-Infinity, Infinity];
  const { startNs, endNs } = moments;
  for (let i = 0; i < endNs.length; i++) {
    const inside = Math.min(endNs[i], to) - Math.max(startNs[i], from);
    if (inside <= 0 || !keeps(bins[i])) continue;
    const period = moments.period[i] * inside / (endNs[i] - startNs[i]);
    periods[moments.entry[i]] += period;
    squares[moments.entry[i]] += period ** 2;
  }
  return { periods, squares };
}

/**
 * Whether an entry has the chosen threads and labels. Idle threads have no waits, unless they are
 * asked for.
 * @param {import('../scene.js').Scene} scene
 * @returns {(entry: number) => boolean}
 */
export function entryFilter({ profile: { entries, tracks }, state, chosenTracks, passes, choosesThreads }) {
  const withIdle = state.idle || (choosesThreads && !state.process) || state.longest > 0;
  return (entry) => chosenTracks[entries.track[entry]] && passes[entry] > 0
    && (withIdle || !entries.reason[entry] || !tracks[entries.track[entry]].idle);
}

/**
 * The period of each entry that is left by all filters.
 * @param {import('../scene.js').Scene} scene
 * @returns {Float64Array}
 */
export function selectPeriods(scene) {
  const { profile, state } = scene;
  const isKept = entryFilter(scene);
  const periods = rangeOf(state) || state.longest ? sumMoments(scene, (bin) => keepsBin(state, bin)).periods
    : profile.entries.period.slice();
  for (let entry = 0; entry < periods.length; entry++) if (!isKept(entry)) periods[entry] = 0;
  return periods;
}

/**
 * @param {Profile} profile
 * @returns {Layer}
 */
export function makeLayer({ nodes }) {
  return { self: new Float64Array(nodes.count), total: new Float64Array(nodes.count) };
}

/**
 * @param {Profile} profile
 * @param {Layer} layer
 */
export function addUpLayer({ nodes }, { self, total }) {
  total.set(self);
  for (let node = nodes.count - 1; node > 0; node--) total[nodes.parent[node]] += total[node];
}

/**
 * Where an entry counts. Every wait ends in the scheduler, so its kernel frames are mostly noise.
 * @param {Profile} profile
 * @param {State} state
 * @param {number} entry
 */
export function nodeOfEntry(profile, state, entry) {
  const { nodes, entries } = profile;
  let node = entries.node[entry];
  if (state.kernel || !entries.reason[entry]) return node;
  while (kindOf(profile, node) === KERNEL) node = nodes.parent[node];
  return nodes.depth[node] > 1 ? node : entries.node[entry];
}

/**
 * @param {Profile} profile
 * @param {State} state
 * @param {View} view
 * @param {Float64Array} periods
 * @returns {Weights}
 */
export function weigh(profile, state, view, periods) {
  const entries = periods.map((period, entry) => period * view.scales[profile.entries.event[entry]]);
  const main = makeLayer(profile);
  /** @type {Layer[]} */
  const parts = view.hasWaits ? [] : [main];
  for (let entry = 0; entry < entries.length; entry++) {
    if (!entries[entry]) continue;
    const node = nodeOfEntry(profile, state, entry);
    main.self[node] += entries[entry];
    if (view.hasWaits) {
      (parts[profile.entries.reason[entry]] ??= makeLayer(profile)).self[node] += entries[entry];
    }
  }
  for (const layer of new Set([main, ...Object.values(parts)])) addUpLayer(profile, layer);
  return { main, parts, whole: main.total[0] };
}

/**
 * @param {Float64Array} values
 * @param {number[]} nodes
 */
export function sumOver(values, nodes) {
  let sum = 0;
  for (let i = 0; i < nodes.length; i++) sum += values[nodes[i]];
  return sum;
}

/**
 * The weight of some nodes in each of the parts.
 * @param {Weights} weights
 * @param {keyof Layer} measure
 * @param {number[]} nodes
 */
export function partsOver({ parts }, measure, nodes) {
  return Array.from(parts, (layer) => (layer ? sumOver(layer[measure], nodes) : 0));
}
