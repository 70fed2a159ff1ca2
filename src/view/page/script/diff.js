// Compares two recordings, and tells real changes from sampling noise as `dwell diff` does.
import { KERNEL } from './profile.js';
import { addUpLayer, makeLayer, nodeOfEntry, partsOver } from './weights.js';

/**
 * @typedef {import('./weights.js').Weights} Weights
 * @typedef {{before: number, after: number, change: number, margin: number, real: boolean}} Verdict
 *   Shares of the whole, from 0 to 1.
 */

/**
 * The parts are the periods before and after, and then the sums of their squares. The main weight
 * is the mean of the two shares, so that what is gone shows as well as what is new.
 * @param {import('./profile.js').Profile} profile
 * @param {import('./state.js').State} state
 * @param {import('./views.js').View} view
 * @returns {Weights}
 */
export function weighComparison(profile, state, view) {
  const { entries, events } = profile;
  const parts = [0, 1, 2, 3].map(() => makeLayer(profile));
  entries.event.forEach((event, entry) => {
    if (!view.scales[event]) return;
    const node = nodeOfEntry(profile, state, entry);
    parts[events[event].part].self[node] += entries.period[entry];
    parts[events[event].part + 2].self[node] += entries.periodNorm[entry] ** 2;
  });
  for (const layer of parts) addUpLayer(profile, layer);
  const [before, after] = parts;
  const main = makeLayer(profile);
  main.self = before.self.map((period, node) =>
    (period / (before.total[0] || 1) + after.self[node] / (after.total[0] || 1)) / 2);
  addUpLayer(profile, main);
  return { main, parts, whole: main.total[0] };
}

/**
 * One recording's share of some frames; one over the number of equal samples that would be as
 * precise; and how much heavier than usual the samples are, inside those frames and outside.
 * @param {number[]} parts
 * @param {number[]} wholes
 * @param {number} side
 */
function estimate(parts, wholes, side) {
  const [period, squares] = [parts[side], parts[side + 2]];
  const [whole, wholeSquares] = [wholes[side] || 1, wholes[side + 2] || 1];
  const coarseness = (/** @type {number} */ sum, /** @type {number} */ sumOfSquares) =>
    (sum > 0 && sumOfSquares > 0 ? sumOfSquares / sum / (wholeSquares / whole) : 0);
  return {
    share: period / whole,
    grain: wholeSquares / whole / whole,
    inside: coarseness(period, squares),
    outside: coarseness(whole - period, wholeSquares - squares),
  };
}

/** @param {number} chance */
function standardErrors(chance) {
  const first = -2 * Math.log(chance) - Math.log(Math.PI / 2);
  return Math.sqrt(first - Math.log(first));
}

/**
 * The same test as diff_judge in analysis/diff/diff.c, which gives the reasons.
 * @param {import('./scene.js').Scene} scene
 * @param {number} func
 * @param {number[]} parts
 * @param {'self' | 'total'} measure What the parts are of. A frame's are totals.
 * @returns {Verdict}
 */
export function judge(scene, func, parts, measure) {
  const { profile, weights } = scene;
  const allShares = measure === 'self' ? 1
    : scene.keep('meanDepth', [weights], () => weights.main.total.reduce((sum, share) => sum + share, 0));
  const wholes = partsOver(weights, 'total', [0]);
  const [first, second] = [estimate(parts, wholes, 0), estimate(parts, wholes, 1)];
  const inside = Math.max(first.inside, second.inside);
  const outside = Math.max(first.outside, second.outside);
  const texture = (/** @type {number} */ share) => (1 - share) * inside + share * outside;
  const spread = (/** @type {number} */ share) => share * (1 - share) * texture(share);
  const grains = first.grain + second.grain;
  const common = (first.share * second.grain + second.share * first.grain) / grains;
  const pooled = spread(common) * grains;
  const apart = spread(first.share) * first.grain + spread(second.share) * second.grain;
  const step = grains / 2 * texture(common);
  const factor = standardErrors(profile.falseAlarms * ((first.share + second.share) / 2 || 1) / allShares);
  const drift = profile.drift * common * (1 - common);
  const allowance = profile.functions.kind[func] === KERNEL ? profile.kernelAllowance / 100 : 0;
  const margin = Math.min(factor * Math.sqrt(Math.max(pooled, apart, 0) + drift ** 2) + step + allowance, 1);
  const change = second.share - first.share;
  return { before: first.share, after: second.share, change, margin, real: Math.abs(change) > margin };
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
