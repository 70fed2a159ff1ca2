// The bytes that were held at each step of the recording, by the blocks of --heap.
import { entryFilter } from './weights.js';

/** @typedef {import('../scene.js').Scene} Scene */

/**
 * For each group of entries and each step, the bytes that the filters leave.
 * @param {Scene} scene
 * @param {number} groupCount
 * @param {(entry: number) => number} groupOf
 */
export function heldLevels(scene, groupCount, groupOf) {
  const { held, heldSteps } = scene.profile;
  const isKept = entryFilter(scene);
  // Each first holds the change from one step to the next.
  const levels = Array.from({ length: groupCount }, () => new Float64Array(heldSteps + 2));
  held.entry.forEach((entry, i) => {
    if (!isKept(entry)) return;
    levels[groupOf(entry)][held.from[i]] += held.bytes[i];
    levels[groupOf(entry)][held.until[i]] -= held.bytes[i];
  });
  for (const level of levels) for (let step = 1; step <= heldSteps; step++) level[step] += level[step - 1];
  return levels.map((level) => level.subarray(0, heldSteps + 1));
}

/**
 * The step of the chosen moment, or else of the peak.
 * @param {Scene} scene
 */
export function chosenStep({ profile, state, heldTotals }) {
  if (!state.moment) return heldTotals.indexOf(Math.max(...heldTotals));
  return Math.round(state.moment / profile.durationNs * profile.heldSteps);
}

/**
 * For each entry, the bytes that it held at a step.
 * @param {Scene} scene
 * @param {number} step
 */
export function heldAt(scene, step) {
  const { held, entries } = scene.profile;
  const isKept = entryFilter(scene);
  const bytes = new Float64Array(entries.period.length);
  held.entry.forEach((entry, i) => {
    if (held.from[i] <= step && step < held.until[i] && isKept(entry)) bytes[entry] += held.bytes[i];
  });
  return bytes;
}
