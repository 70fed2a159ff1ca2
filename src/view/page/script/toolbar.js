// The controls around the timeline and the graph: views, filters, tabs, switches and legends.
import { reasonColor } from './widgets/colors.js';
import { byId, fill, make, swatch } from './widgets/dom.js';
import { formatInstant, plural } from './widgets/format.js';
import { chosenStep } from './data/held.js';
import { describeBins } from './histogram.js';
import { withLabel } from './labels.js';
import { CODE_KINDS, LANGUAGE, RUNTIME } from './data/profile.js';
import { ownOrigin } from './data/shape.js';
import { NO_BINS, NO_ZOOM, rangeOf } from './state.js';

/** @typedef {import('./scene.js').Scene} Scene */

/** @type {Record<string, string>} */
const TAB_NAMES = {
  flame: 'Flame graph', inverted: 'Inverted', functions: 'Functions', waits: 'Waits', wakers: 'Who waits',
};

/** @type {Record<string, string>} */
const CODE_NAMES = { program: 'program', library: 'library', kernel: 'kernel', generated: 'generated', language: '' };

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
    const ofPart = (/** @type {?number} */ part) => view.format(
      weights.reduce((sum, weight, event) => (part === null || events[event].part === part ? sum + weight : sum), 0));
    const figure = view.id === 'held' ? view.format(scene.heldTotals[chosenStep(scene)])
      : scene.profile.isComparison ? `${ofPart(0)} → ${ofPart(1)}` : ofPart(null);
    return make('button', {
      id: `view-${view.id}`,
      title: view.hint,
      ariaPressed: `${view === scene.view}`,
      onclick: () => scene.update({ view: view.id }),
    }, view.name, make('span', 'figure', figure));
  });
}

/** @param {Scene} scene */
function filterChips({ profile, state, update, choosesThreads, chosenTracks }) {
  const chip = (id = '', text = '', changes = {}) => make('button',
    { id, className: 'chip', title: 'Remove this filter', onclick: () => update(changes) }, text);
  const range = rangeOf(state);
  const process = profile.processes[state.process];
  const track = profile.tracks[state.track];
  const threads = profile.sampledTracks.filter((each) => chosenTracks[each]).length;
  return [
    choosesThreads && !state.process && !state.track
      && chip('answer-filter', plural(threads, 'thread'), { answer: 0 }),
    range && chip('range-filter', range.map((ns) => formatInstant(ns, (range[1] - range[0]) / 20, range[1]))
      .join(' to '), { from: 0, to: 0 }),
    state.process > 0 && chip('process-filter', `${process.name} ${process.pid}`, { process: 0 }),
    state.track > 0 && chip('track-filter', `${track.name} ${track.tid}`, { track: 0 }),
    state.longest > 0 && chip('duration-filter', `took ${describeBins(state.shortest, state.longest)}`, NO_BINS),
    ...[...new URLSearchParams(state.labels)].map(([name, text]) =>
      chip(`${name}-filter`, `${name} ${text}`, { labels: withLabel(state.labels, name) })),
  ];
}

/**
 * @param {Scene} scene
 * @param {'idle' | 'kernel' | 'inlined' | 'runtime' | 'mine' | 'templates'} key
 * @param {string} text
 * @param {string} title
 */
function checkbox({ state, update }, key, text, title) {
  const onchange = () => update({ ...(key === 'templates' ? {} : NO_ZOOM), [key]: !state[key] });
  return make('label', { title }, make('input', { id: key, type: 'checkbox', checked: state[key], onchange }), text);
}

/** @param {Scene} scene */
function idleSwitch(scene) {
  const { sampledTracks, tracks } = scene.profile;
  const idle = sampledTracks.filter((track) => tracks[track].idle && scene.chosenTracks[track]).length;
  return idle > 0 && (scene.view.hasWaits || scene.showsWaits) && checkbox(scene, 'idle',
    plural(idle, 'idle thread'), 'Count the waits of threads that hardly ran, and that nothing waited for');
}

/**
 * Only those that would change something.
 * @param {Scene} scene
 */
function frameSwitches(scene) {
  const { functions } = scene.profile;
  const has = scene.keep('frameKinds', [], () => ({
    inlined: functions.inlined.includes(1),
    runtime: scene.plumbing.folded.includes(1),
    own: ownOrigin(scene.profile) > RUNTIME,
    templates: functions.folded.some(Boolean),
  }));
  const templates = has.templates && checkbox(scene, 'templates', 'Templates', 'Show template arguments in names');
  return scene.showsWaits ? [templates] : [
    has.inlined && checkbox(scene, 'inlined', 'Inlined',
      'Show inlined functions. Their self time is that of the function they are in'),
    has.runtime && scene.showsFlames && checkbox(scene, 'runtime', 'Runtime',
      'Show start-up code, and the frames of an interpreter'),
    scene.view.hasWaits && checkbox(scene, 'kernel', 'Kernel', 'Follow the stacks of waits into the kernel'),
    templates,
    has.own && checkbox(scene, 'mine', 'My code only',
      'Count libraries, runtimes and the kernel as the function that called them'),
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
  return legend(reasons.map((reason) =>
    [reasonColor(profile, reason), profile.reasons[reason].replace('waiting ', '')]));
}

/** @param {Scene} scene */
function graphKey({ profile, view, isComparison, showsWaits }) {
  if (isComparison) return legend([['grown', 'larger share'], ['shrunk', 'smaller share'], ['noise', 'within noise']]);
  const kinds = CODE_KINDS.filter((kind, i) => kind in CODE_NAMES && profile.functions.kind.includes(i));
  const binaries = new Set(profile.functions.binary.filter((_, func) => profile.functions.kind[func] === LANGUAGE));
  const languages = [...binaries].join(', ').replace(/[[\]]/g, '');
  const colors = kinds.map((kind) => [`code-${kind}`, CODE_NAMES[kind] || languages]);
  return [...legend(view.hasWaits || showsWaits ? [] : colors),
    !profile.hasStacks && make('span', '', 'This recording has no callers. To get them, record with -g.')];
}

/**
 * @param {Scene} scene
 * @param {string | undefined} tab
 */
export function showTab(scene, tab) {
  if (tab) scene.update({ ...NO_ZOOM, sort: '', tab });
}

/** @param {Scene} scene */
export function renderToolbar(scene) {
  fill(byId('views'), ...viewButtons(scene));
  fill(byId('filters'), ...filterChips(scene), idleSwitch(scene));
  fill(byId('legend'), ...reasonLegend(scene));
  fill(byId('tabs'), ...scene.tabs.map((tab) => make('button',
    { id: `tab-${tab}`, ariaPressed: `${tab === scene.tab}`, onclick: () => showTab(scene, tab) }, TAB_NAMES[tab])));
  fill(byId('key'), ...graphKey(scene), make('span', 'switches', ...frameSwitches(scene)));
}
