// The search box: counts what matches, and steps through the functions and command lines that do.
import { byId, fill } from './widgets/dom.js';
import { formatShare, plural } from './widgets/format.js';
import { groupNodes, makeMatcher } from './data/functions.js';
import { stackOf } from './data/profile.js';
import { NO_SELECTION } from './state.js';
import { objectOf, selectWaits } from './data/waits.js';
import { sumOver } from './data/weights.js';

/**
 * @typedef {import('./scene.js').Scene} Scene
 * @typedef {{steps: Partial<import('./state.js').State>[], share: number}} Hits
 *   What to select for each match, the heaviest first, and the share that they have together.
 */

/**
 * @param {Scene} scene
 * @param {boolean[]} matches
 * @returns {Hits}
 */
function findFunctions({ profile, weights, byFunction: { total } }, matches) {
  const funcs = [...matches.keys()].filter((func) => matches[func] && total[func] > 0);
  const nodes = groupNodes(profile, weights.main, (node) => (matches[profile.nodes.func[node]] ? 0 : -1));
  return {
    steps: funcs.sort((a, b) => total[b] - total[a]).map((func) => ({ func })),
    share: sumOver(weights.main.total, nodes.get(0) ?? []) / weights.whole,
  };
}

/**
 * The groups of waits with a matching object or a matching function in a stack, and the share of those waits.
 * @param {Scene} scene
 */
export function matchWaits(scene) {
  const { profile, matches, waits, waitingNs } = scene;
  return scene.keep('matchedWaits', [matches, waits], () => {
    const fits = makeMatcher(scene.state.search);
    const isMatch = (/** @type {number} */ entry) => !matches || fits(objectOf(scene, entry))
      || stackOf(profile, profile.entries.node[entry]).some((node) => matches[profile.nodes.func[node]]);
    const weights = waits.map(({ entries }) => sumOver(waitingNs, entries.filter(isMatch)));
    const whole = waits.reduce((sum, { weight }) => sum + weight, 0);
    return { groups: waits.filter((_, i) => weights[i] > 0), share: weights.reduce((a, b) => a + b, 0) / whole };
  });
}

/**
 * @param {Scene} scene
 * @param {boolean[]} matches
 * @returns {Hits}
 */
function findHits(scene, matches) {
  const { profile, state } = scene;
  const waits = scene.showsWaits && matchWaits(scene);
  const { steps, share } = !waits ? findFunctions(scene, matches)
    : { steps: waits.groups.map((group) => selectWaits(scene, group)), share: waits.share };
  const isMatch = makeMatcher(state.search);
  const commands = [...profile.processes.keys()].filter((process) => process > 0 && !profile.isComparison
    && isMatch(profile.processes[process].commandLine));
  return { steps: [...steps, ...commands.map((command) => ({ command }))], share };
}

export class Search {
  /**
   * @param {Scene} scene
   * @param {import('./flame.js').FlameGraph} flameGraph
   * @param {import('./timeline.js').Timeline} timeline
   */
  constructor(scene, flameGraph, timeline) {
    this.scene = scene;
    this.flameGraph = flameGraph;
    this.timeline = timeline;
    this.input = /** @type {HTMLInputElement} */ (byId('search'));
    this.input.oninput = () => scene.update({ search: this.input.value }, 'adjust');
    this.input.onkeydown = ({ key, shiftKey }) => {
      if (key === 'Enter') this.step(shiftKey ? -1 : 1);
    };
  }

  get hits() {
    const { scene } = this;
    const { matches } = scene;
    return scene.keep('hits', [matches, scene.weights, scene.showsWaits],
      () => (matches ? findHits(scene, matches) : { steps: [], share: 0 }));
  }

  /** Of the match that is selected, or -1. */
  get position() {
    const { func, wait, command } = this.scene.state;
    return this.hits.steps.findIndex((step) =>
      (step.func || 0) === func && (step.wait || 0) === wait && (step.command || 0) === command);
  }

  /** @param {1 | -1} direction */
  step(direction) {
    const { hits: { steps }, position } = this;
    const step = steps.at(position < 0 ? Math.min(direction, 0) : (position + direction) % steps.length);
    if (!step) return;
    this.scene.update({ ...NO_SELECTION, ...step }, 'adjust');
    if (step.command) this.timeline.reveal(step.command);
    else if (step.func && this.scene.showsFlames) this.flameGraph.reveal(step.func);
  }

  render() {
    const { hits: { steps, share }, position, scene: { state } } = this;
    if (this.input.value !== state.search) this.input.value = state.search;
    const count = plural(steps.length, 'match', 'matches');
    const text = [position < 0 ? count : `${position + 1} of ${count}`, share > 0 && formatShare(share)];
    fill(byId('matches'), state.search && (steps.length ? text.filter(Boolean).join(', ') : 'No match'));
  }
}
