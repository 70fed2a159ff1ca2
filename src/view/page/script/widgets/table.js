// A table that sorts by any column, and makes its rows as they are scrolled to.
import { byId, dispatchKey, fill, make } from './dom.js';

/**
 * @template R
 * @typedef {object} Column
 * @property {string} id
 * @property {string} title
 * @property {string} hint
 * @property {'number' | 'name' | 'aside'} kind Numbers sort downwards. Asides go when it is narrow.
 * @property {(row: R) => number | string} value
 * @property {(row: R) => HTMLTableCellElement} cell
 */

/**
 * @template R
 * @typedef {object} TableContents
 * @property {R[]} rows
 * @property {Column<R>[]} columns The first gives the usual order.
 * @property {(row: R) => Partial<import('../state.js').State>} select
 * @property {(row: R) => boolean} isSelected
 * @property {(row: R) => boolean} [isFaded]
 */

const ROWS_AT_ONCE = 120;

/**
 * @template R
 * @param {R[]} rows
 * @param {Column<R>} column
 * @param {boolean} downwards
 */
function sortRows(rows, column, downwards) {
  const keyed = rows.map((row) => ({ row, key: column.value(row) }));
  const sign = downwards ? -1 : 1;
  keyed.sort((a, b) => (a.key < b.key ? -sign : a.key > b.key ? sign : 0));
  return keyed.map(({ row }) => row);
}

/**
 * @template R
 * @param {import('../scene.js').Scene} scene
 * @param {TableContents<R>} contents
 */
export function renderTable(scene, contents) {
  const { columns, select, isSelected, isFaded } = contents;
  const { sort } = scene.state;
  const sorted = columns.find(({ id }) => id === sort.replace(/^-/, '')) ?? columns[0];
  const isReversed = sort === `-${sorted.id}`;
  const downwards = (sorted.kind === 'number') !== isReversed;
  const rows = scene.keep('sorted', [contents, sort], () => sortRows(contents.rows, sorted, downwards));

  const head = columns.map((column) => make('th',
    {
      className: `${column.kind} by-${column.id}`,
      ariaSort: column !== sorted ? null : downwards ? 'descending' : 'ascending',
    },
    make('button', {
      id: `sort-${column.id}`,
      title: column.hint,
      onclick: () => scene.update({ sort: (column === sorted && !isReversed ? '-' : '') + column.id }),
    }, column.title)));
  const body = make('tbody', '');
  const extend = (/** @type {number} */ count) => body.append(...rows.slice(body.rows.length, count).map(
    (row) => make('tr', {
      className: `${isSelected(row) ? 'selected' : ''} ${isFaded?.(row) ? 'faded' : ''}`,
      onclick: () => scene.update(select(row)),
    }, ...columns.map(({ kind, cell }) => {
      const element = cell(row);
      element.classList.add(kind);
      return element;
    }))));

  const element = byId('table');
  // The same rows keep their place; others start from the top.
  const place = scene.keep('place', [rows], () => ({ count: ROWS_AT_ONCE, scrollTop: 0 }));
  const selected = rows.findIndex(isSelected);
  place.count = Math.max(place.count, selected + 2);
  extend(place.count);
  fill(element, make('table', '', make('thead', '', make('tr', '', ...head)), body),
    !rows.length && make('p', 'blank', 'Nothing here fits the search and the filters.'));
  element.scrollTop = place.scrollTop;
  scene.keep('revealed', [rows, selected], () => body.rows[selected]?.scrollIntoView({ block: 'nearest' }));
  place.scrollTop = element.scrollTop;
  element.onscroll = () => {
    place.scrollTop = element.scrollTop;
    if (element.scrollTop + 2 * element.clientHeight < element.scrollHeight) return;
    place.count = body.rows.length + ROWS_AT_ONCE;
    extend(place.count);
  };

  const move = (/** @type {number} */ step) => {
    const row = rows[Math.max(selected + step, 0)];
    if (row !== undefined) scene.update(select(row), 'adjust');
  };
  element.onkeydown = (event) => dispatchKey(event, { ArrowUp: () => move(-1), ArrowDown: () => move(1) });
}
