// Who waits for whom: bands lead from the threads that waited, over what they waited on, to
// whoever ended the wait or still holds the lock. A band is as wide as its time.
import { reasonColor } from './widgets/colors.js';
import { byId, fill, hideTooltip, make, showTooltip } from './widgets/dom.js';
import { formatTime } from './widgets/format.js';
import { matchWaits } from './search.js';
import { describeObject, describePlace, describeWaker, groupEntries, placeOfWait, selectWaits } from './data/waits.js';

/**
 * @typedef {import('./scene.js').Scene} Scene
 * @typedef {{weight: number, top: number, used: number}} Stop One name in one column.
 */

const LEAST_STOPS = 4;
const STOP_ROOM = 46; // Pixels of height that make room for one more name in a column.
const LEAST_STOP = 0.005; // Of all the time.
const OTHERS = '[others]';
const STOP_WIDTH = 5;
const NAME_HEIGHT = 20;
const COLUMN_TITLES = ['Who waits', 'On what', 'For whom'];

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} contents
 */
function makeShape(tag, attributes, ...contents) {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.append(...contents);
  return element;
}

/**
 * An entry's name in each column.
 * @param {Scene} scene
 * @param {number} entry
 */
function routeOf(scene, entry) {
  return [describePlace(scene, placeOfWait(scene, entry)), describeObject(scene, entry), describeWaker(scene, entry)];
}

/**
 * The heaviest first. A column's lighter names become one, so that every figure is a whole sum.
 * @param {Scene} scene
 * @param {import('./data/waits.js').WaitGroup[]} groups
 * @param {number} mostStops
 */
function listBands(scene, groups, mostStops) {
  const waits = groups.flatMap(({ entries }) => entries);
  const routes = groupEntries(scene, waits, (entry) => routeOf(scene, entry).join('\n'))
    .map((group) => ({ ...group, route: routeOf(scene, group.heaviest) }));
  const whole = routes.reduce((sum, { weight }) => sum + weight, 0);
  COLUMN_TITLES.forEach((_, column) => {
    const stops = [...placeStops(routes, column, 0).stops].sort((a, b) => b[1].weight - a[1].weight);
    const kept = stops.slice(0, mostStops - 1).filter(([, { weight }]) => weight > LEAST_STOP * whole)
      .map(([name]) => name);
    if (kept.length + 1 >= stops.length) return;
    for (const { route } of routes) if (!kept.includes(route[column])) route[column] = OTHERS;
  });
  const routeByEntry = new Map(routes.flatMap(({ entries, route }) => entries.map((entry) => [entry, route])));
  return groupEntries(scene, routeByEntry.keys(), (entry) => `${routeByEntry.get(entry)?.join('\n')}`)
    .map((group) => ({ ...group, route: routeByEntry.get(group.heaviest) ?? [] }))
    .sort((a, b) => +a.route.includes(OTHERS) - +b.route.includes(OTHERS));
}

/**
 * Stacks the names of a column in the order of their heaviest bands, each below its text. The others
 * come last.
 * @param {{route: string[], weight: number}[]} bands
 * @param {number} column
 * @param {number} scale Pixels for a weight of 1.
 */
function placeStops(bands, column, scale) {
  /** @type {Map<string, Stop>} */
  const stops = new Map();
  for (const { route, weight } of bands) {
    stops.set(route[column], { weight: (stops.get(route[column])?.weight ?? 0) + weight, top: 0, used: 0 });
  }
  const others = stops.get(OTHERS);
  if (others && stops.delete(OTHERS)) stops.set(OTHERS, others);
  let bottom = NAME_HEIGHT;
  for (const stop of stops.values()) {
    stop.top = bottom + NAME_HEIGHT;
    bottom = stop.top + stop.weight * scale + 2;
  }
  return { stops, bottom };
}

/**
 * @param {Scene} scene
 * @param {import('./data/waits.js').WaitGroup} group
 * @param {string[]} route
 * @param {number[][]} points The middle of the band in each column.
 * @param {number} thickness
 */
function drawBand(scene, group, route, points, thickness) {
  const curves = points.slice(1).map(([x, y], i) => {
    const middle = (points[i][0] + x) / 2;
    return `C${middle},${points[i][1]} ${middle},${y} ${x},${y}`;
  });
  const band = makeShape('path', {
    d: `M${points[0]} ${curves.join(' ')}`,
    class: group.entries.includes(scene.state.wait - 1) ? 'band selected' : 'band',
    'stroke-width': Math.max(thickness, 1.5),
  });
  band.style.stroke = `var(--${reasonColor(scene.profile, scene.profile.entries.reason[group.heaviest])})`;
  band.onclick = () => scene.update(selectWaits(scene, group));
  band.onmousemove = (event) =>
    showTooltip(event, [make('b', '', route.join(' → ')), make('div', '', formatTime(group.weight))]);
  band.onmouseleave = hideTooltip;
  return band;
}

/** @param {Scene} scene */
export function renderWaitGraph(scene) {
  const element = byId('table');
  const { groups } = matchWaits(scene);
  const mostStops = Math.max(Math.floor(element.clientHeight / STOP_ROOM), LEAST_STOPS);
  const bands = scene.keep('bands', [groups, mostStops, scene.state.templates],
    () => listBands(scene, groups, mostStops));
  const whole = bands.reduce((sum, { weight }) => sum + weight, 0);
  const names = Math.max(...COLUMN_TITLES.map((_, column) => placeStops(bands, column, 0).bottom));
  const scale = Math.max(element.clientHeight - names - 8, 60) / Math.max(whole, 3 * bands[0]?.weight);
  const columns = COLUMN_TITLES.map((_, column) => placeStops(bands, column, scale));
  const width = element.clientWidth - 10;
  const lefts = [0, (width - STOP_WIDTH) / 2, width - STOP_WIDTH];

  const paths = bands.map((band) => drawBand(scene, band, band.route, columns.map(({ stops }, column) => {
    const stop = /** @type {Stop} */ (stops.get(band.route[column]));
    stop.used += band.weight;
    return [lefts[column] + STOP_WIDTH / 2, stop.top + (stop.used - band.weight / 2) * scale];
  }), band.weight * scale));
  const marks = columns.flatMap(({ stops }, column) => {
    const text = { x: column * width / 2, 'text-anchor': ['start', 'middle', 'end'][column] };
    const letters = Math.floor((width / 3 - 55) / 6.8);
    const fit = (/** @type {string} */ name) => (name.length > letters ? `…${name.slice(1 - letters)}` : name);
    return [makeShape('text', { ...text, y: 14, class: 'title' }, COLUMN_TITLES[column]),
      ...[...stops].flatMap(([name, { top, weight }]) => [
        makeShape('rect', { x: lefts[column], y: top, width: STOP_WIDTH, height: Math.max(weight * scale, 1.5) }),
        makeShape('text', { ...text, y: top - 4 }, fit(name), makeShape('tspan', { dx: 6 }, formatTime(weight))),
      ])];
  });
  element.onscroll = element.onkeydown = null;
  const height = Math.max(...columns.map(({ bottom }) => bottom));
  fill(element, !bands.length ? make('p', 'blank', 'No wait fits the search and the filters.')
    : makeShape('svg', { id: 'wait-graph', width, height, role: 'img' }, ...paths, ...marks));
}
