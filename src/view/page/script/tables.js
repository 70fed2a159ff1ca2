// What the tables of functions and of waits hold.
import { colorOf, reasonColor } from './widgets/colors.js';
import { formatChange, formatMargin, verdictColor } from './data/diff.js';
import { byId, make, nameSpan, swatch, withBar } from './widgets/dom.js';
import { formatShare, formatTime } from './widgets/format.js';
import { listFunctions } from './data/functions.js';
import { homeOf, nameOf } from './data/profile.js';
import { matchWaits } from './search.js';
import { NO_SELECTION } from './state.js';
import { renderTable } from './widgets/table.js';
import { renderWaitGraph } from './wait_graph.js';
import { describeWaker, groupWakers, nameObject, objectOf, placeOfWait, selectWaits, waitKey } from './data/waits.js';

/**
 * @typedef {import('./scene.js').Scene} Scene
 * @typedef {import('./data/waits.js').WaitGroup} WaitGroup
 */

/**
 * @template R
 * @param {string} title
 * @param {'name' | 'aside'} kind
 * @param {(row: R) => string} text
 * @returns {import('./widgets/table.js').Column<R>}
 */
function textColumn(title, kind, text) {
  return {
    id: title.toLowerCase().replace(' ', '-'),
    title,
    hint: '',
    kind,
    value: (row) => text(row).toLowerCase(),
    cell: (row) => make('td', { title: text(row) }, kind === 'name' ? nameSpan(text(row)) : text(row)),
  };
}

/**
 * @param {string} figure
 * @param {number} share
 * @param {string} color
 */
function shareCell(figure, share, color) {
  return withBar(make('td', '', make('span', 'muted', figure), make('span', 'share', formatShare(share))),
    share, color);
}

/**
 * @param {Scene} scene
 * @returns {import('./widgets/table.js').Column<number>[]}
 */
function weightColumns(scene) {
  const { byFunction, view, weights } = scene;
  const column = (/** @type {'self' | 'total'} */ id, title = '', hint = '') => ({
    id,
    title,
    hint,
    kind: /** @type {const} */ ('number'),
    value: (/** @type {number} */ func) => byFunction[id][func],
    cell: (/** @type {number} */ func) => shareCell(view.format(byFunction[id][func]),
      byFunction[id][func] / weights.whole, colorOf(scene, func, scene.partsOf(func, id), id)),
  });
  return [column('self', 'Self', 'In the function itself, and in what was inlined into it'),
    column('total', 'Total', 'With all that it calls')];
}

/**
 * Real changes come before noise of any size.
 * @param {import('./data/diff.js').Verdict} verdict
 */
function importanceOf({ change, real }) {
  return Math.abs(change) + (real ? 1 : 0);
}

/**
 * @param {Scene} scene
 * @returns {import('./widgets/table.js').Column<number>[]}
 */
function changeColumns(scene) {
  const change = (/** @type {'self' | 'total'} */ id, title = '') => ({
    id,
    title,
    hint: 'In percentage points, with the most that sampling could explain',
    kind: /** @type {const} */ ('number'),
    value: (/** @type {number} */ func) => importanceOf(scene.verdictOf(func, id)),
    cell: (/** @type {number} */ func) => {
      const verdict = scene.verdictOf(func, id);
      return withBar(make('td', verdict.real ? '' : 'muted', formatChange(verdict.change),
        make('span', 'share muted', formatMargin(verdict))), 4 * Math.abs(verdict.change), verdictColor(verdict));
    },
  });
  const share = (/** @type {'before' | 'after'} */ id, title = '') => ({
    id,
    title,
    hint: 'The share of the function itself',
    kind: /** @type {const} */ ('number'),
    value: (/** @type {number} */ func) => scene.verdictOf(func, 'self')[id],
    cell: (/** @type {number} */ func) => make('td', '', formatShare(scene.verdictOf(func, 'self')[id])),
  });
  return [change('self', 'Self change'), share('before', 'Before'), share('after', 'After'),
    change('total', 'Total change')];
}

/**
 * @param {Scene} scene
 * @returns {import('./widgets/table.js').TableContents<number>}
 */
function functionTable(scene) {
  const { profile, byFunction, matches, isComparison } = scene;
  return {
    rows: listFunctions(scene).filter((func) => !matches || matches[func])
      .sort((a, b) => byFunction.total[b] - byFunction.total[a]),
    columns: [
      ...(isComparison ? changeColumns(scene) : weightColumns(scene)),
      textColumn('Function', 'name', (/** @type {number} */ func) => profile.functions.shown[func]),
      textColumn('Where', 'aside', (/** @type {number} */ func) => homeOf(profile, func)),
    ],
    select: (func) => ({ ...NO_SELECTION, func }),
    isSelected: (func) => func === scene.state.func,
    isFaded: (func) => isComparison && !scene.verdictOf(func, 'self').real && !scene.verdictOf(func, 'total').real,
  };
}

/**
 * @param {Scene} scene
 * @returns {import('./widgets/table.js').TableContents<WaitGroup>}
 */
function waitTable(scene) {
  const { profile, owners, waits } = scene;
  const { entries, nodes, reasons } = profile;
  const whole = waits.reduce((sum, { weight }) => sum + weight, 0);
  const nodeOf = (/** @type {WaitGroup} */ group) => entries.node[group.heaviest];
  const reasonOf = (/** @type {WaitGroup} */ group) => entries.reason[group.heaviest];
  /** @type {import('./widgets/table.js').Column<WaitGroup>[]} */
  const columns = [
    {
      id: 'time',
      title: 'Waiting',
      hint: 'Added up over threads',
      kind: 'number',
      value: ({ weight }) => weight,
      cell: (group) => shareCell(formatTime(group.weight), group.weight / whole, reasonColor(profile, reasonOf(group))),
    },
    textColumn('Thread', 'aside', (group) => nameOf(profile, owners.root[nodeOf(group)])),
    textColumn('Function', 'name', (group) => {
      const place = placeOfWait(scene, group.heaviest);
      return nodes.depth[place] > 1 ? nameOf(profile, place) : '[any]';
    }),
    {
      ...textColumn('On', 'name', (group) => nameObject(scene, group.heaviest)),
      cell: (group) => make('td', { title: `${reasons[reasonOf(group)]}\n${objectOf(scene, group.heaviest)}` },
        swatch(reasonColor(profile, reasonOf(group))), nameSpan(nameObject(scene, group.heaviest))),
    },
    textColumn('For whom', 'name', (group) => describeWaker(scene, groupWakers(scene, group.entries)[0].heaviest)),
  ];
  return {
    rows: matchWaits(scene).groups,
    columns,
    select: (group) => selectWaits(scene, group),
    isSelected: (group) => scene.state.wait > 0
      && waitKey(scene, scene.state.wait - 1) === waitKey(scene, group.heaviest),
  };
}

/** @param {Scene} scene */
export function renderTables(scene) {
  const { tab, byFunction, matches, showsFlames } = scene;
  byId('table').hidden = showsFlames;
  if (tab === 'waits') {
    renderTable(scene, scene.keep('waitTable', [scene.waits, matches], () => waitTable(scene)));
  } else if (tab === 'wakers') {
    renderWaitGraph(scene);
  } else if (tab === 'functions') {
    renderTable(scene, scene.keep('functionTable', [byFunction, matches], () => functionTable(scene)));
  }
}
