// The controls around the timeline and the graph: views, filters, tabs, search and legends.
import { reasonColor } from './colors.js';
import { byId, fill, make, swatch } from './dom.js';
import { formatInstant, formatShare, plural } from './format.js';
import { groupNodes } from './functions.js';
import { CODE_KINDS } from './profile.js';
import { NO_SELECTION, NO_ZOOM, rangeOf } from './state.js';
import { sumOver } from './weights.js';

/** @typedef {import('./scene.js').Scene} Scene */

/** @type {Record<string, string>} */
const TAB_NAMES = { flame: 'Flame graph', inverted: 'Inverted', functions: 'Functions', waits: 'Waits' };

/** @type {Record<string, string>} */
const CODE_NAMES = { program: 'program', library: 'library', kernel: 'kernel', generated: 'generated code' };

/** @param {Scene} scene */
function viewButtons(scene) {
  const { profile: { entries, events }, periods } = scene;
  const sums = scene.keep('eventSums', [periods], () => {
    const byEvent = events.map(() => 0);
    periods.forEach((period, entry) => { byEvent[entries.event[entry]] += period; });
    return byEvent;
  });
  return scene.views.map((view) => {
    const weights = sums.map((sum, event) => sum * view.scales[event]);
    const figure = scene.isComparison ? weights.filter(Boolean).map(view.format).join(' → ')
      : view.format(weights.reduce((sum, weight) => sum + weight));
    return make('button', {
      id: `view-${view.id}`,
      title: view.hint,
      ariaPressed: `${view === scene.view}`,
      onclick: () => scene.update({ view: view.id }),
    }, view.name, make('span', 'figure', figure));
  });
}

/** @param {Scene} scene */
function filterChips({ profile, state, update }) {
  const chip = (id = '', text = '', changes = {}) => make('button',
    { id, className: 'chip', title: 'Remove this filter', onclick: () => update(changes) }, text);
  const range = rangeOf(state);
  const process = profile.processes[state.process];
  const track = profile.tracks[state.track];
  return [
    range && chip('range-filter', range.map((ns) => formatInstant(ns, (range[1] - range[0]) / 20, range[1]))
      .join(' to '), { from: 0, to: 0 }),
    state.process > 0 && chip('process-filter', `${process.name} ${process.pid}`, { process: 0 }),
    state.track > 0 && chip('track-filter', `${track.name} ${track.tid}`, { track: 0 }),
  ];
}

/** @param {Scene} scene */
function switches(scene) {
  const { profile, state, update } = scene;
  const box = (/** @type {'idle' | 'kernel'} */ key, text = '', title = '') => make('label', { title },
    make('input', { id: key, type: 'checkbox', checked: state[key], onchange: () => update({ [key]: !state[key] }) }),
    text);
  const idle = profile.sampledTracks.filter((track) => profile.tracks[track].idle).length;
  return !scene.view.hasWaits && scene.tab !== 'waits' ? [] : [
    idle > 0 && box('idle', plural(idle, 'idle thread'),
      'Count the waits of threads that hardly ran, and that nothing waited for'),
    box('kernel', 'Kernel frames', 'Follow the stacks of waits into the kernel'),
  ];
}

/** @param {string[][]} items Pairs of a colour and its meaning. */
function legend(items) {
  return items.map(([color, text]) => make('span', '', swatch(color), text));
}

/** @param {Scene} scene */
function reasonLegend(scene) {
  const { profile } = scene;
  const reasons = scene.keep('reasons', [], () => [...new Set(profile.entries.reason)].sort((a, b) => a - b));
  if (scene.isComparison || !scene.view.isTime || reasons.length < 2) return [];
  return legend(reasons.map((reason) => [reasonColor(profile, reason), profile.reasons[reason]]));
}

/** @param {Scene} scene */
function graphKey({ profile, view, isComparison, showsFlames, tab }) {
  if (isComparison) {
    return [...legend([['grown', 'larger share'], ['shrunk', 'smaller share'], ['noise', 'within sampling noise']]),
      showsFlames && make('span', 'hint', 'Width is the mean of both shares.')];
  }
  const kinds = CODE_KINDS.filter((kind, i) => kind in CODE_NAMES && profile.functions.kind.includes(i));
  const colors = view.hasWaits || tab === 'waits' ? [] : kinds.map((kind) => [`code-${kind}`, CODE_NAMES[kind]]);
  /** @type {Record<string, string>} */
  const hints = {
    flame: 'Each function has its callees below it; paler ones are inlined. Click to zoom.',
    inverted: 'Each function has its callers below it. Click to zoom.',
  };
  const hint = profile.hasStacks ? hints[tab] ?? 'Click a row for its details.'
    : 'This recording has no callers. To get them, record with -g.';
  return [...legend(colors), make('span', 'hint', hint)];
}

/** @param {Scene} scene */
function describeMatches({ profile, matches, weights, byFunction }) {
  if (!matches) return '';
  const count = matches.filter((isMatch, func) => isMatch && byFunction.total[func] > 0).length;
  const nodes = groupNodes(profile, weights.main, (node) => (matches[profile.nodes.func[node]] ? 0 : -1));
  const share = sumOver(weights.main.total, nodes.get(0) ?? []) / weights.whole;
  return count ? `${plural(count, 'match', 'matches')}, ${formatShare(share)}` : 'No match';
}

/**
 * @param {Scene} scene
 * @param {string | undefined} tab
 */
export function showTab(scene, tab) {
  if (tab) scene.update({ ...NO_ZOOM, sort: '', tab });
}

/** @param {Scene} scene */
export function connectSearch(scene) {
  const input = /** @type {HTMLInputElement} */ (byId('search'));
  input.oninput = () => scene.update({ search: input.value }, 'adjust');
  input.onkeydown = ({ key }) => {
    const { matches, byFunction: { total } } = scene;
    if (key !== 'Enter' || !matches) return;
    const func = matches.reduce((best, isMatch, other) =>
      (isMatch && total[other] > (best && total[best]) ? other : best), 0);
    scene.update({ ...NO_SELECTION, func });
  };
}

/** @param {Scene} scene */
export function renderToolbar(scene) {
  fill(byId('views'), ...viewButtons(scene));
  fill(byId('filters'), ...filterChips(scene), ...switches(scene));
  fill(byId('legend'), ...reasonLegend(scene));
  fill(byId('tabs'), ...scene.tabs.map((tab) => make('button',
    { id: `tab-${tab}`, ariaPressed: `${tab === scene.tab}`, onclick: () => showTab(scene, tab) }, TAB_NAMES[tab])));
  fill(byId('key'), ...graphKey(scene));
  fill(byId('matches'), scene.keep('matched', [scene.matches, scene.weights], () => describeMatches(scene)));
  const input = /** @type {HTMLInputElement} */ (byId('search'));
  if (input.value !== scene.state.search) input.value = scene.state.search;
}
