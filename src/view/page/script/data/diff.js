// Compares two recordings, and tells real changes from sampling noise as `dwell diff` does.
import { estimateChange } from './noise.js';
import { KERNEL, THREAD } from './profile.js';
import { keepsBin } from '../state.js';
import { addUpLayer, entryFilter, makeLayer, nodeOfEntry, partsOver, sumMoments } from './weights.js';

/**
 * @typedef {import('./weights.js').Weights} Weights
 * @typedef {{before: number, after: number, change: number, margin: number, real: boolean}} Verdict
 *   Shares of the whole, from 0 to 1.
 */

/**
 * The sums of each entry on one side: in a recording, or else in the other requests and the chosen.
 * @param {import('../scene.js').Scene} scene
 * @param {number} side
 */
function sumSide(scene, side) {
  const { profile: { entries, events, isComparison }, state } = scene;
  if (!isComparison) return sumMoments(scene, (bin) => bin > 0 && +keepsBin(state, bin) === side);
  const periods = entries.period.map((period, entry) => (events[entries.event[entry]].part === side ? period : 0));
  return { periods, squares: entries.periodNorm.map((norm) => norm ** 2) };
}

/**
 * The parts are the periods before and after, and then the sums of their squares. The main weight
 * is the mean of the two shares, so that what is gone shows as well as what is new.
 * @param {import('../scene.js').Scene} scene
 * @returns {Weights}
 */
export function weighComparison(scene) {
  const { profile, state, view } = scene;
  const isKept = entryFilter(scene);
  const parts = [0, 1, 2, 3].map(() => makeLayer(profile));
  for (const side of [0, 1]) {
    const { periods, squares } = sumSide(scene, side);
    periods.forEach((period, entry) => {
      const scale = view.scales[profile.entries.event[entry]];
      if (!period || !scale || !isKept(entry)) return;
      const node = nodeOfEntry(profile, state, entry);
      parts[side].self[node] += period * scale;
      parts[side + 2].self[node] += squares[entry] * scale ** 2;
    });
  }
  for (const layer of parts) addUpLayer(profile, layer);
  const [before, after] = parts;
  const main = makeLayer(profile);
  main.self = before.self.map((period, node) =>
    (period / (before.total[0] || 1) + after.self[node] / (after.total[0] || 1)) / 2);
  addUpLayer(profile, main);
  return { main, parts, whole: main.total[0] };
}

/**
 * The sum of the shares that `dwell diff` would judge together: with --children, for totals.
 * @param {import('../scene.js').Scene} scene
 * @param {'self' | 'total'} measure
 */
function sumShares({ profile: { functions }, byFunction }, measure) {
  return byFunction[measure].reduce((sum, share, func) =>
    (functions.kind[func] === THREAD || functions.inlined[func] ? sum : sum + share), 0);
}

/**
 * @param {import('../scene.js').Scene} scene
 * @param {number} func
 * @param {number[]} parts
 * @param {'self' | 'total'} measure What the parts are of. A frame's are totals.
 * @returns {Verdict}
 */
export function judge(scene, func, parts, measure) {
  const { profile, weights } = scene;
  const shares = scene.keep(`${measure}Shares`, [scene.byFunction], () => sumShares(scene, measure));
  const wholes = partsOver(weights, 'total', [0]);
  const { before, after, margin: chance } = estimateChange(
    [[parts[0], parts[2]], [wholes[0], wholes[2]], [parts[1], parts[3]], [wholes[1], wholes[3]]],
    Math.max(shares, 1) * (profile.isComparison ? scene.views.length : 1), profile);
  const allowance = profile.functions.kind[func] === KERNEL ? profile.kernelAllowance / 100 : 0;
  const margin = Math.min(chance + allowance, 1);
  return { before, after, change: after - before, margin, real: Math.abs(after - before) > margin };
}

/** @param {Verdict} verdict */
export function verdictColor({ real, change }) {
  if (!real) return 'noise';
  return change > 0 ? 'grown' : 'shrunk';
}

/**
 * In percentage points.
 * @param {number} change
 */
export function formatChange(change) {
  return `${change < -0.0005 ? '−' : '+'}${Math.abs(100 * change).toFixed(1)}`;
}

/** @param {Verdict} verdict */
export function formatMargin({ margin }) {
  return `±${(100 * margin).toFixed(1)}`;
}
