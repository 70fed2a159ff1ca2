// The answer at the top of the page: the summary's sentences, or what stands out in a selection.
import { byId, fill, make } from './dom.js';
import { formatShare, formatTime } from './format.js';
import { WAITING_FOR_CPU, nameOf } from './profile.js';
import { NO_FILTERS, NO_SELECTION, NO_ZOOM } from './state.js';
import { viewOfReason } from './views.js';
import { describeWait, selectWaits } from './waits.js';

/** @typedef {import('./scene.js').Scene} Scene */

/** @param {Scene} scene */
function describeRunning({ profile, views, periods, shape }) {
  const { entries, nodes } = profile;
  const scales = views.find(({ id }) => id === 'running')?.scales ?? [];
  const own = new Float64Array(profile.functions.name.length);
  let [whole, hottest] = [0, 0];
  periods.forEach((period, entry) => {
    const node = shape.holder[entries.node[entry]];
    const ns = period * (scales[entries.event[entry]] ?? 0);
    whole += ns;
    own[nodes.func[node]] += ns;
    if (own[nodes.func[node]] > own[nodes.func[hottest]]) hottest = node;
  });
  const share = formatShare(own[nodes.func[hottest]] / whole);
  return whole > 0 && `${formatTime(whole)} running, ${share} of it in ${nameOf(profile, hottest)}`;
}

/** @param {Scene} scene */
function describeWaiting(scene) {
  const { waits } = scene;
  const whole = waits.reduce((sum, { weight }) => sum + weight, 0);
  return whole > 0 && `${formatTime(whole)} waiting, ${formatShare(waits[0].weight / whole)} of it by `
    + describeWait(scene, waits[0].heaviest);
}

/**
 * The heaviest entry of a finding's reason that has its function in the stack, and that function.
 * @param {Scene} scene
 * @param {import('./profile.js').Finding} finding
 */
function findEvidence({ profile: { nodes, entries, functions }, periods, view }, { name, reason }) {
  const within = new Int32Array(nodes.count);
  for (let node = 1; node < nodes.count; node++) {
    within[node] = functions.name[nodes.func[node]] === name ? nodes.func[node] : within[nodes.parent[node]];
  }
  let [best, most] = [-1, 0];
  periods.forEach((period, entry) => {
    const weight = period * view.scales[entries.event[entry]];
    const fits = entries.reason[entry] === reason && (!name || within[entries.node[entry]]);
    if (fits && weight > most) [best, most] = [entry, weight];
  });
  return { entry: best, func: best < 0 ? 0 : within[entries.node[best]] };
}

/**
 * Shows what a sentence of the summary rests on: its function, or its wait with who ended that.
 * @param {Scene} scene
 * @param {import('./flame.js').FlameGraph} flameGraph
 * @param {import('./profile.js').Finding} finding
 */
export function showEvidence(scene, flameGraph, finding) {
  const { reason, from, to } = finding;
  const view = viewOfReason(scene.views, reason).id;
  scene.update({ ...NO_FILTERS, ...NO_SELECTION, ...NO_ZOOM, from, to, view, tab: 'flame', search: '' }, 'adjust');
  if (reason && findEvidence(scene, finding).entry < 0) scene.update({ idle: true }, 'adjust');
  const { entry, func } = findEvidence(scene, finding);
  if (func) flameGraph.reveal(func);
  if (entry < 0 || !reason || reason === WAITING_FOR_CPU) return;
  const group = scene.waits.find(({ entries }) => entries.includes(entry));
  if (group) scene.update(selectWaits(scene, group), 'adjust');
}

/** @param {Scene} scene */
export function renderHeadline(scene) {
  const { findings } = scene.profile;
  scene.keep('headline', [scene.periods, scene.shape, scene.state.templates], () => {
    const lines = findings.map(({ text }, i) =>
      make('li', '', make('a', { href: `#answer=${i + 1}`, title: text }, text)));
    if (!scene.isFiltered || !lines.length) return fill(byId('answer'), ...lines);
    // The sentence that is about the range of time on show, or else the first.
    const { from, to } = scene.state;
    const line = lines.find((_, i) => to > 0 && findings[i].from === from && findings[i].to === to) ?? lines[0];
    const selection = [describeRunning(scene), describeWaiting(scene)].filter(Boolean).join('; ');
    line.prepend('Whole recording: ');
    return fill(byId('answer'), make('li', '', `Selected: ${selection || 'nothing'}.`), line);
  });
}
