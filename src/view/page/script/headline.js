// The answer at the top of the page: the summary's sentences, or what stands out in a selection.
import { byId, fill, make } from './widgets/dom.js';
import { formatShare, formatTime } from './widgets/format.js';
import { binsFrom } from './histogram.js';
import { WAITING_FOR_CPU, nameOf } from './data/profile.js';
import { NO_FILTERS, NO_SELECTION, NO_ZOOM } from './state.js';
import { viewOfReason } from './data/views.js';
import { describeWait, selectWaits } from './data/waits.js';

/** @typedef {import('./scene.js').Scene} Scene */

/** @param {Scene} scene */
function describeRunning({ profile, views, periods, shape }) {
  const { entries, nodes } = profile;
  const scales = views.find(({ id }) => id === 'running')?.scales ?? [];
  const own = new Float64Array(profile.functions.name.length);
  let [whole, hottest] = [0, 0];
  periods.forEach((period, entry) => {
    const node = shape.billed[entries.node[entry]];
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
 * @param {import('./data/profile.js').Finding} finding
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
 * The filters that leave the time that a sentence is about.
 * @param {import('./data/profile.js').Profile} profile
 * @param {import('./data/profile.js').Finding} finding
 * @returns {Partial<import('./state.js').State>}
 */
function filtersFor({ processes, histograms }, { pid, slowNs, from, to }) {
  if (pid) return { process: Math.max(processes.findIndex((process) => process.pid === pid), 0), order: 'duration' };
  const requests = histograms.find(({ name }) => !name);
  // Half of the slow ones took less than their usual time.
  return slowNs && requests ? { histogram: 'requests', ...binsFrom(requests, slowNs / 2) } : { from, to };
}

/**
 * What a link such as "#answer=1" or "#holder=1" is about, if an address is one.
 * @param {import('./data/profile.js').Profile} profile
 * @param {string} hash
 * @returns {import('./data/profile.js').Finding | undefined}
 */
export function findingAt({ findings }, hash) {
  const [, end, position] = /^#(answer|holder)=(\d+)$/.exec(hash) ?? [];
  const finding = findings[Number(position) - 1];
  if (!finding || end === 'answer') return finding;
  return { ...finding, name: finding.holderName, reason: finding.holderReason, slowNs: 0 };
}

/**
 * Where a sentence gives both ends of a wait, each is a link of its own.
 * @param {import('./data/profile.js').Finding} finding
 * @param {number} position
 */
function linksOf({ text, holderName }, position) {
  const [, first, second] = (holderName && /^(.*), (held up .*)$/.exec(text)) || ['', text];
  const link = (end = '', words = '') =>
    make('a', { href: `#${end}=${position}`, title: `${text}\n\nClick for the evidence.` }, words);
  return [link('answer', first), ...(second ? [' ', link('holder', second)] : [])];
}

/**
 * Shows what a sentence of the summary rests on: its function, or its wait with who ended that.
 * @param {Scene} scene
 * @param {import('./flame.js').FlameGraph} flameGraph
 * @param {import('./timeline.js').Timeline} timeline
 * @param {import('./data/profile.js').Finding} finding
 */
export function showEvidence(scene, flameGraph, timeline, finding) {
  const { profile } = scene;
  const { reason, isDeadlock } = finding;
  scene.update({
    ...NO_FILTERS, ...NO_SELECTION, ...NO_ZOOM, ...filtersFor(profile, finding),
    answer: profile.findings.indexOf(finding) + 1,
    view: viewOfReason(scene.views, reason).id,
    tab: isDeadlock ? 'wakers' : 'flame',
    search: '',
  }, 'adjust');
  timeline.revealChosen();
  if (reason && findEvidence(scene, finding).entry < 0) scene.update({ idle: true }, 'adjust');
  const { entry, func } = findEvidence(scene, finding);
  if (func && scene.showsFlames) flameGraph.reveal(func);
  // Waits for a CPU are one group, wherever they were, and so say less than the function.
  if (func && reason === WAITING_FOR_CPU) return;
  const group = reason > 0 && scene.waits.find(({ entries }) => entries.includes(entry));
  if (group) scene.update(selectWaits(scene, group), 'adjust');
}

/** @param {Scene} scene */
export function renderHeadline(scene) {
  const { profile: { findings }, state: { answer, templates } } = scene;
  scene.keep('headline', [scene.periods, scene.shape, templates, answer], () => {
    const lines = findings.map((finding, i) =>
      make('li', i + 1 === answer ? 'followed' : '', ...linksOf(finding, i + 1)));
    const onMemory = scene.profile.heapAnswer.map((text, i, all) => make('li', '',
      make('a', { href: `#view=${i && i === all.length - 1 ? 'allocated' : 'held'}` }, text)));
    if (!scene.isFiltered || !lines.length) return fill(byId('answer'), ...onMemory, ...lines);
    const line = lines[answer - 1] ?? lines[0];
    const selection = [describeRunning(scene), describeWaiting(scene)].filter(Boolean).join('; ');
    line.prepend('Whole recording: ');
    return fill(byId('answer'), make('li', '', `Selected: ${selection || 'nothing'}.`), line);
  });
}
