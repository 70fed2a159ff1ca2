// Adds up waits by who waited where, why and on what, and by who ended them.
import { WAITING_FOR_CPU, nameOf } from './profile.js';
import { NO_SELECTION } from './state.js';

/**
 * @typedef {import('./profile.js').Profile} Profile
 *
 * @typedef {object} WaitGroup
 * @property {number[]} entries
 * @property {number} heaviest The entry that stands for the group.
 * @property {number} weight
 */

/**
 * For each node, the root that names its thread. For those in which a wait or its waker ends, also
 * the call of the function that dwell found to be the program's own; failing that, the root.
 * @param {Profile} profile
 */
export function findOwners({ nodes: { count, parent, func }, entries }) {
  const root = new Int32Array(count);
  for (let node = 1; node < count; node++) root[node] = root[parent[node]] || node;
  const own = root.slice();
  const locate = (/** @type {number} */ leaf, /** @type {number} */ wanted) => {
    let node = wanted && leaf;
    while (node && func[node] !== wanted) node = parent[node];
    if (node) own[leaf] = own[node] = node;
  };
  entries.own.forEach((wanted, entry) => {
    locate(entries.node[entry], wanted);
    locate(entries.wakerNode[entry], entries.wakerOwn[entry]);
  });
  return { root, own };
}

/**
 * @param {import('./scene.js').Scene} scene
 * @param {Iterable<number>} entries
 * @param {(entry: number) => number | string} keyOf
 * @returns {WaitGroup[]} The heaviest first.
 */
export function groupEntries({ waitingNs }, entries, keyOf) {
  /** @type {Map<number | string, WaitGroup>} */
  const groups = new Map();
  for (const entry of entries) {
    if (!waitingNs[entry]) continue;
    const key = keyOf(entry);
    const group = groups.get(key) ?? { entries: [], heaviest: entry, weight: 0 };
    groups.set(key, group);
    group.entries.push(entry);
    group.weight += waitingNs[entry];
    if (waitingNs[entry] > waitingNs[group.heaviest]) group.heaviest = entry;
  }
  return [...groups.values()].sort((a, b) => b.weight - a.weight);
}

/**
 * Equal for the stacks of like threads in the same function.
 * @param {import('./scene.js').Scene} scene
 * @param {number} node
 */
export function placeKey({ profile, owners }, node) {
  return owners.root[node] * profile.functions.name.length + profile.nodes.func[owners.own[node]];
}

/**
 * The node that a wait is listed under. A thread may lose its CPU anywhere, so that is just its root.
 * @param {import('./scene.js').Scene} scene
 * @param {number} entry
 */
export function placeOfWait({ profile: { entries }, owners }, entry) {
  return owners[entries.reason[entry] === WAITING_FOR_CPU ? 'root' : 'own'][entries.node[entry]];
}

/**
 * @param {import('./scene.js').Scene} scene
 * @param {number} entry
 */
export function waitKey(scene, entry) {
  const { entries, reasons, labelTexts } = scene.profile;
  const kind = placeKey(scene, placeOfWait(scene, entry)) * reasons.length + entries.reason[entry];
  return kind * labelTexts.length + scene.objects[entry];
}

/**
 * The lock, file or peer that an entry waited on; empty if that is not known.
 * @param {import('./scene.js').Scene} scene
 * @param {number} entry
 */
export function objectOf({ profile, objects }, entry) {
  return objects[entry] ? profile.labelTexts[objects[entry]] : '';
}

/** @param {import('./scene.js').Scene} scene */
export function groupWaits(scene) {
  return groupEntries(scene, scene.waitingNs.keys(), (entry) => waitKey(scene, entry));
}

/**
 * @param {import('./scene.js').Scene} scene
 * @param {Iterable<number>} entries
 */
export function groupWakers(scene, entries) {
  const { wakerNode, unfinished, reason } = scene.profile.entries;
  return groupEntries(scene, entries, (entry) => (wakerNode[entry]
    ? placeKey(scene, wakerNode[entry]) : -1 - unfinished[entry] - 2 * reason[entry]));
}

/**
 * The change of state that shows a group of waits, with its main waker first.
 * @param {import('./scene.js').Scene} scene
 * @param {WaitGroup} group
 */
export function selectWaits(scene, group) {
  return { ...NO_SELECTION, wait: groupWakers(scene, group.entries)[0].heaviest + 1 };
}

/**
 * "holder in hold_lock", or just "[timer]".
 * @param {import('./scene.js').Scene} scene
 * @param {number} node
 */
export function describePlace({ profile, owners }, node) {
  const [root, own] = [owners.root[node], owners.own[node]];
  return nameOf(profile, root) + (own === root ? '' : ` in ${nameOf(profile, own)}`);
}

/**
 * @param {import('./scene.js').Scene} scene
 * @param {number} entry
 */
export function describeWaker(scene, entry) {
  const { entries } = scene.profile;
  if (entries.wakerNode[entry]) return describePlace(scene, entries.wakerNode[entry]);
  if (entries.unfinished[entry]) return '[still waiting]';
  return entries.reason[entry] === WAITING_FOR_CPU ? '[a free CPU]' : '[not recorded]';
}

/**
 * @param {import('./scene.js').Scene} scene
 * @param {number} entry
 */
export function describeWait(scene, entry) {
  const { nodes, reasons, entries } = scene.profile;
  const place = placeOfWait(scene, entry);
  const what = objectOf(scene, entry) || (nodes.depth[place] > 1 ? '' : reasons[entries.reason[entry]]);
  return describePlace(scene, place) + (what && `: ${what}`);
}
