// The panel beside the graph: the chosen function or wait, or else what stands out.
import { colorOf } from './widgets/colors.js';
import { formatChange, formatMargin, judge } from './data/diff.js';
import { byId, fill, make } from './widgets/dom.js';
import { formatShare, formatTime } from './widgets/format.js';
import { listFunctions, surroundingsOf } from './data/functions.js';
import { histogramSection } from './histogram.js';
import { weighLabel, withLabel } from './labels.js';
import { homeOf } from './data/profile.js';
import { sourceListings } from './source.js';
import { NO_SELECTION } from './state.js';
import { longestWaits, waitDetails, wakersUnder } from './wait_details.js';
import { partsOver, sumOver } from './data/weights.js';
import { asRankedRow, copyable, firstFew, functionButton, section } from './widgets/widgets.js';

/**
 * @typedef {import('./scene.js').Scene} Scene
 * @typedef {{func: number, weight: number, measure: 'self' | 'total', parts: () => number[]}} Ranked
 */

/** These labels are the colours of waits, their other ends, and the histogram. */
const SHOWN_ELSEWHERE = ['reason', 'owner', 'cpu_holder', 'span_time'];
const LEAST_FACET = 0.02; // A label that less of the weight has gets no list.

/**
 * @param {Scene} scene
 * @param {string} title
 * @param {Ranked[]} items
 * @param {number} count
 */
function ranking(scene, title, items, count) {
  const { profile, weights, view, isComparison } = scene;
  const format = view.hasWaits ? view.format : (/** @type {number} */ weight) => formatShare(weight / weights.whole);
  items.sort((a, b) => b.weight - a.weight);
  const { shown: name, binary, file } = profile.functions;
  /** @type {Map<string, number>} Namesakes are told apart by their binaries, or else by their files. */
  const uses = new Map();
  for (const { func } of items) {
    for (const key of [name[func], `${name[func]} (${binary[func]})`]) uses.set(key, (uses.get(key) ?? 0) + 1);
  }
  const tellApart = (/** @type {number} */ func) => [name[func], `${name[func]} (${binary[func]})`]
    .find((key) => uses.get(key) === 1) ?? name[func] + (file[func] && ` (${file[func]})`);
  return section(title, firstFew(items, count, ({ func, weight, measure, parts }) =>
    asRankedRow(functionButton(scene, func), {
      name: tellApart(func),
      figure: isComparison ? formatChange(judge(scene, func, parts(), measure).change) : format(weight),
      share: weight / items[0].weight,
      color: colorOf(scene, func, parts(), measure),
    })));
}

/**
 * @param {Scene} scene
 * @param {Map<number, number[]>} nodesByFunction
 * @returns {Ranked[]}
 */
function rankGroups({ weights }, nodesByFunction) {
  return [...nodesByFunction].map(([func, nodes]) => ({
    func,
    weight: sumOver(weights.main.total, nodes),
    measure: 'total',
    parts: () => partsOver(weights, 'total', nodes),
  }));
}

/**
 * @param {Scene} scene
 * @param {number} func
 * @param {'self' | 'total'} measure
 */
function functionFigure(scene, func, measure) {
  const title = make('dt', '', measure === 'self' ? 'Self' : 'Total');
  if (!scene.isComparison) {
    const weight = scene.byFunction[measure][func];
    return make('div', '', title, make('dd', '', formatShare(weight / (scene.weights.whole || 1)),
      make('small', '', scene.view.format(weight))));
  }
  const verdict = scene.verdictOf(func, measure);
  return make('div', '', title,
    make('dd', verdict.real ? '' : 'muted', formatChange(verdict.change),
      make('small', '', formatMargin(verdict), !verdict.real && ', noise')),
    make('dd', 'muted small', `${formatShare(verdict.before)} → ${formatShare(verdict.after)}`));
}

/**
 * Tells why the summary and the list of the hottest have more for a function than its self time.
 * @param {Scene} scene
 * @param {number} func
 */
function interpreterNote(scene, func) {
  const { isComparison, view, billed, byFunction, weights } = scene;
  return !isComparison && !view.hasWaits && billed[func] > 1.001 * byFunction.self[func]
    && make('p', 'muted small', `Self with its interpreter: ${formatShare(billed[func] / weights.whole)}`);
}

/**
 * @param {Scene} scene
 * @param {number} func
 */
function functionDetails(scene, func) {
  const { profile, state, view, isComparison } = scene;
  const { shown, name, folded, inlined } = profile.functions;
  const { callers, callees, lines } = surroundingsOf(scene, func);
  return [
    make('h2', '', shown[func]),
    make('p', 'muted', homeOf(profile, func)),
    folded[func] && !state.templates
      && make('details', '', make('summary', 'more', 'Whole name'), copyable(name[func])),
    make('dl', 'figures', (!inlined[func] || scene.byFunction.self[func] > 0) && functionFigure(scene, func, 'self'),
      functionFigure(scene, func, 'total')),
    interpreterNote(scene, func),
    view.hasWaits && !isComparison && wakersUnder(scene, func),
    ranking(scene, 'Callers', rankGroups(scene, callers), 5),
    ranking(scene, 'Callees', rankGroups(scene, callees), 5),
    section('Source', sourceListings(scene, lines)),
  ];
}

/**
 * @param {Scene} scene
 * @param {'self' | 'total'} measure
 * @returns {Ranked[]}
 */
function listChanges(scene, measure) {
  return listFunctions(scene).flatMap((func) => {
    const { real, change } = scene.verdictOf(func, measure);
    return real ? [{ func, weight: Math.abs(change), measure, parts: () => scene.partsOf(func, measure) }] : [];
  });
}

/**
 * Waits all end in a few system calls, so only totals may show that time has moved between them.
 * @param {Scene} scene
 */
function largestChanges(scene) {
  return ranking(scene, 'Real changes, in points', listChanges(scene, 'self'), 20)
    || ranking(scene, 'Real changes of totals, in points', listChanges(scene, 'total'), 12)
    || make('section', 'muted', 'No function’s share changed by more than sampling noise.');
}

/** @param {Scene} scene */
function hottestFunctions(scene) {
  const own = scene.billed;
  /** @type {Ranked[]} */
  const hottest = listFunctions(scene).filter((func) => own[func] > 0)
    .map((func) => ({ func, weight: own[func], measure: 'self', parts: () => [own[func]] }));
  const heading = scene.view.isBytes ? 'Most bytes' : 'Hottest functions';
  return ranking(scene, heading, hottest, scene.view.hasWaits ? 6 : 12);
}

/**
 * A list for each label that tells samples apart.
 * @param {Scene} scene
 */
function facets(scene) {
  const { profile, state, view, weights, showsWaits } = scene;
  const whole = showsWaits ? scene.waits.reduce((sum, { weight }) => sum + weight, 0) : weights.whole;
  const format = showsWaits ? formatTime : view.format;
  return profile.labels.filter(({ name }) => !SHOWN_ELSEWHERE.includes(name)).map(({ name, heading }) => {
    const rows = weighLabel(scene, name);
    const labelled = rows.reduce((sum, [, weight]) => sum + weight, 0);
    const tells = labelled > LEAST_FACET * whole && rows[0][1] < 0.999 * whole;
    return tells && section(heading, firstFew(rows, 4, ([text, weight]) => asRankedRow(
      make('button', { onclick: () => scene.update({ labels: withLabel(state.labels, name, text) }) }),
      { name: text, figure: format(weight), share: weight / rows[0][1], color: 'sleep' })));
  });
}

/**
 * @param {Scene} scene
 * @param {number} process
 */
function processDetails({ profile }, process) {
  const { name, pid, commandLine } = profile.processes[process];
  return [make('h2', '', `${name}, process ${pid}`), commandLine && copyable(commandLine)];
}

/** @param {Scene} scene */
function highlights(scene) {
  if (scene.isComparison) return [histogramSection(scene), largestChanges(scene)];
  const { process } = scene.state;
  return [process > 0 && make('section', '', ...processDetails(scene, process)), histogramSection(scene),
    (scene.view.hasWaits || scene.showsWaits) && longestWaits(scene), hottestFunctions(scene), ...facets(scene)];
}

/** @param {Scene} scene */
export function renderDetails(scene) {
  const { func, wait, command, templates } = scene.state;
  const inputs = [func, wait, command, templates, scene.byFunction, scene.tab, scene.showsFlames && scene.zoomed];
  scene.keep('details', inputs, () => {
    const panel = byId('details');
    const close = make('button',
      { className: 'icon close', ariaLabel: 'Close', onclick: () => scene.update(NO_SELECTION) }, '×');
    if (func) fill(panel, close, ...functionDetails(scene, func));
    else if (wait) fill(panel, close, ...waitDetails(scene, wait - 1));
    else if (command) fill(panel, close, ...processDetails(scene, command));
    else fill(panel, ...highlights(scene));
    panel.scrollTop = 0;
    if (wait) panel.scrollIntoView({ block: 'nearest' }); // On a narrow screen it lies far below.
  });
}
