// The details of waits: how long and why, who ended them, and both stacks.
import { reasonColor } from './widgets/colors.js';
import { make, swatch } from './widgets/dom.js';
import { formatCount, formatTime } from './widgets/format.js';
import { nameOf } from './data/profile.js';
import {
  describePlace, describeWaker, groupWakers, nameObject, objectOf, placeOfWait, selectWaits, waitKey, wakerKey,
} from './data/waits.js';
import { nodeOfEntry } from './data/weights.js';
import { asRankedRow, firstFew, section, stackList } from './widgets/widgets.js';

/**
 * @typedef {import('./scene.js').Scene} Scene
 * @typedef {import('./data/waits.js').WaitGroup} WaitGroup
 */

/**
 * The wakers of some waits. The stack of the first is open: the one of `lead`, or else the heaviest.
 * @param {Scene} scene
 * @param {number[]} waits Entries.
 * @param {number} [lead]
 */
function wakerSection(scene, waits, lead) {
  const { entries } = scene.profile;
  let groups = groupWakers(scene, waits);
  const whole = groups.reduce((sum, { weight }) => sum + weight, 0);
  if (lead !== undefined) {
    const own = groups.find(({ heaviest }) => wakerKey(scene, heaviest) === wakerKey(scene, lead));
    groups = [{ entries: [], weight: 0, ...own, heaviest: lead }, ...groups.filter((group) => group !== own)];
  }
  const isHeld = groups.length > 0 && groups.every(({ heaviest }) => scene.holders.isHeld(heaviest));
  return section(isHeld ? 'Held by' : 'Ended by', firstFew(groups, 5, (group) => {
    const { heaviest, weight } = group;
    const node = scene.holders.node[heaviest];
    const hasStack = scene.profile.nodes.depth[node] > 1;
    const row = asRankedRow(make(hasStack ? 'summary' : 'div', ''), {
      name: describeWaker(scene, heaviest),
      figure: formatTime(weight),
      share: weight / (whole || 1),
      color: reasonColor(scene.profile, entries.reason[heaviest]),
    });
    return hasStack ? make('details', { open: group === groups[0] }, row, stackList(scene, node)) : row;
  }));
}

/**
 * The wakers of the waits under a function; if the flame graph is zoomed to it, under that frame.
 * @param {Scene} scene
 * @param {number} func
 */
export function wakersUnder(scene, func) {
  const { profile, state, waitingNs } = scene;
  const { count, parent, func: funcs } = profile.nodes;
  let marks = new Uint8Array(count);
  if (scene.showsFlames && scene.zoomed.func === func) marks = scene.frames.markStacks(scene.zoomed);
  else for (let node = 1; node < count; node++) marks[node] = funcs[node] === func ? 1 : marks[parent[node]];
  return wakerSection(scene, [...waitingNs.keys()]
    .filter((entry) => waitingNs[entry] && marks[nodeOfEntry(profile, state, entry)]));
}

/**
 * @param {Scene} scene
 * @param {WaitGroup} group
 */
function waitFigures({ profile: { entries }, waitingNs }, group) {
  const sum = (/** @type {Float64Array} */ column) => group.entries.reduce(
    (total, entry) => total + column[entry] * waitingNs[entry] / entries.period[entry], 0);
  const runqueueNs = sum(entries.runqueueNs);
  const figure = (title = '', text = '') => make('div', '', make('dt', '', title), make('dd', '', text));
  return make('dl', 'figures',
    figure('Blocked', formatTime(Math.max(group.weight - runqueueNs, 0))),
    figure('Ready to run', formatTime(runqueueNs)),
    // Short waits are added up until they are worth a sample, so their number is not known.
    figure('Samples', formatCount(Math.max(sum(entries.count), 1))));
}

/**
 * All waits like that of an entry.
 * @param {Scene} scene
 * @param {number} entry
 */
export function waitDetails(scene, entry) {
  const { profile } = scene;
  const reason = profile.entries.reason[entry];
  const node = profile.entries.node[entry];
  const group = scene.waits.find(({ heaviest }) => waitKey(scene, heaviest) === waitKey(scene, entry));
  return [
    make('h2', '', describePlace(scene, placeOfWait(scene, entry))),
    make('p', 'muted', swatch(reasonColor(profile, reason)), profile.reasons[reason],
      objectOf(scene, entry) && `, on ${objectOf(scene, entry)}`),
    group && waitFigures(scene, group),
    wakerSection(scene, group?.entries ?? [], entry),
    section('Waiting in', [stackList(scene, node)]),
  ];
}

/** @param {Scene} scene */
export function longestWaits(scene) {
  const { profile, waits, owners: { root } } = scene;
  const { entries, nodes } = profile;
  const threadOf = (/** @type {WaitGroup} */ { heaviest }) => nameOf(profile, root[entries.node[heaviest]]);
  const threadsDiffer = waits.some((group) => threadOf(group) !== threadOf(waits[0]));
  return section('Longest waits', firstFew(waits, 6, (group) => {
    const place = placeOfWait(scene, group.heaviest);
    const words = [nodes.depth[place] > 1 && nameOf(profile, place), threadsDiffer && threadOf(group),
      nameObject(scene, group.heaviest)].filter(Boolean);
    return asRankedRow(make('button', { onclick: () => scene.update(selectWaits(scene, group)) }), {
      name: `${words[0]}`,
      note: words[1] || '',
      figure: formatTime(group.weight),
      share: group.weight / waits[0].weight,
      color: reasonColor(profile, entries.reason[group.heaviest]),
    });
  }));
}
