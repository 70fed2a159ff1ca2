// What each colour of page.css stands for.
import { judge, verdictColor } from '../data/diff.js';
import { CODE_KINDS, THREAD } from '../data/profile.js';

/**
 * @param {import('../data/profile.js').Profile} profile
 * @param {number} reason
 */
export function reasonColor({ reasons }, reason) {
  return reasons[reason].replaceAll(' ', '-');
}

/**
 * A function's colour: by its change in a comparison, by its main reason where waits are shown,
 * and otherwise by the kind of code.
 * @param {import('../scene.js').Scene} scene
 * @param {number} func
 * @param {number[]} parts
 * @param {'self' | 'total'} measure
 */
export function colorOf(scene, func, parts, measure) {
  const kind = scene.profile.functions.kind[func];
  if (scene.isComparison) return verdictColor(judge(scene, func, parts, measure));
  if (!scene.view.hasWaits || kind === THREAD) return `code-${CODE_KINDS[kind]}`;
  const most = Math.max(...parts);
  const isMixed = most < 0.6 * parts.reduce((sum, part) => sum + part, 0);
  return isMixed || !most ? 'code-thread' : reasonColor(scene.profile, parts.indexOf(most));
}
