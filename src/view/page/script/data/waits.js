// Adds up waits by who waited where, why and on what, and by who ended them.
import { labelValues } from '../labels.js';
import { WAITING_FOR_CPU, nameOf } from './profile.js';
import { NO_SELECTION } from '../state.js';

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
 * For each entry, the lock, file or peer that it was on: a position in `labelTexts`. A wait for a
 * CPU is one wait, whoever had that.
 * @param {Profile} profile
 */
export function findObjects(profile) {
  return labelValues(profile, 'object')
    .map((object, entry) => (profile.entries.reason[entry] === WAITING_FOR_CPU ? 0 : object));
}

/**
 * The other end of each wait: the node in which its waker was, or else the one in which the owner of
 * its lock waits. Failing both, a text.
 * @param {Profile} profile
 */
export function findHolders(profile) {
  const { entries, tracks, labelTexts } = profile;
  const [owners, cpuHolders] = ['owner', 'cpu_holder'].map((name) => labelValues(profile, name));
  /** @type {Map<string, number>} Where threads still wait, by their ids. */
  const lastNodes = new Map();
  entries.unfinished.forEach((isWaiting, entry) => {
    if (isWaiting) lastNodes.set(`${tracks[entries.track[entry]].tid}`, entries.node[entry]);
  });
  const ownerOf = (/** @type {number} */ entry) =>
    (entries.unfinished[entry] && owners[entry] ? labelTexts[owners[entry]] : '');
  const node = entries.wakerNode.map((waker, entry) => waker || (lastNodes.get(ownerOf(entry)) ?? 0));
  const textOf = (/** @type {number} */ entry) => {
    if (entries.reason[entry] !== WAITING_FOR_CPU) {
      if (ownerOf(entry)) return `[thread ${ownerOf(entry)}]`;
      return entries.unfinished[entry] ? '[still waiting]' : '[not recorded]';
    }
    const holder = cpuHolders[entry] ? labelTexts[cpuHolders[entry]] : '[unknown]';
    return holder === '[unknown]' ? '[not recorded]' : holder.replace(/ \(pid \d+\)$/, ' (had the CPU)');
  };
  return { node, textOf, isHeld: (/** @type {number} */ entry) => ownerOf(entry) !== '' };
}

/**
 * @param {import('../scene.js').Scene} scene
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
 * @param {import('../scene.js').Scene} scene
 * @param {number} node
 */
export function placeKey({ profile, owners }, node) {
  return owners.root[node] * profile.functions.name.length + profile.nodes.func[owners.own[node]];
}

/**
 * The node that a wait is listed under. A thread may lose its CPU anywhere, so that is just its root.
 * @param {import('../scene.js').Scene} scene
 * @param {number} entry
 */
export function placeOfWait({ profile: { entries }, owners }, entry) {
  return owners[entries.reason[entry] === WAITING_FOR_CPU ? 'root' : 'own'][entries.node[entry]];
}

/**
 * @param {import('../scene.js').Scene} scene
 * @param {number} entry
 */
export function waitKey(scene, entry) {
  const { entries, reasons, labelTexts } = scene.profile;
  const kind = placeKey(scene, placeOfWait(scene, entry)) * reasons.length + entries.reason[entry];
  return kind * labelTexts.length + scene.objects[entry];
}

/**
 * The lock, file or peer that an entry waited on; empty if that is not known.
 * @param {import('../scene.js').Scene} scene
 * @param {number} entry
 */
export function objectOf({ profile, objects }, entry) {
  return objects[entry] ? profile.labelTexts[objects[entry]] : '';
}

/**
 * What an entry waited on, or else why.
 * @param {import('../scene.js').Scene} scene
 * @param {number} entry
 */
export function describeObject(scene, entry) {
  const reason = scene.profile.reasons[scene.profile.entries.reason[entry]];
  return objectOf(scene, entry).replace(/^0x/, `${reason} 0x`) || reason;
}

/**
 * The same for narrow places, without a path's folders.
 * @param {import('../scene.js').Scene} scene
 * @param {number} entry
 */
export function nameObject(scene, entry) {
  return describeObject(scene, entry).replace(/^\/\S*\/(?=\S)/, '');
}

/** @param {import('../scene.js').Scene} scene */
export function groupWaits(scene) {
  return groupEntries(scene, scene.waitingNs.keys(), (entry) => waitKey(scene, entry));
}

/**
 * Equal for waits with the same other end.
 * @param {import('../scene.js').Scene} scene
 * @param {number} entry
 */
export function wakerKey(scene, entry) {
  const { node, textOf } = scene.holders;
  return node[entry] ? placeKey(scene, node[entry]) : textOf(entry);
}

/**
 * @param {import('../scene.js').Scene} scene
 * @param {Iterable<number>} entries
 */
export function groupWakers(scene, entries) {
  return groupEntries(scene, entries, (entry) => wakerKey(scene, entry));
}

/**
 * The change of state that shows a group of waits, with its main waker first.
 * @param {import('../scene.js').Scene} scene
 * @param {WaitGroup} group
 */
export function selectWaits(scene, group) {
  return { ...NO_SELECTION, wait: groupWakers(scene, group.entries)[0].heaviest + 1 };
}

/**
 * "holder in hold_lock", or just "[timer]".
 * @param {import('../scene.js').Scene} scene
 * @param {number} node
 */
export function describePlace({ profile, owners }, node) {
  const [root, own] = [owners.root[node], owners.own[node]];
  return nameOf(profile, root) + (own === root ? '' : ` in ${nameOf(profile, own)}`);
}

/**
 * @param {import('../scene.js').Scene} scene
 * @param {number} entry
 */
export function describeWaker(scene, entry) {
  const { node, textOf } = scene.holders;
  return node[entry] ? describePlace(scene, node[entry]) : textOf(entry);
}

/**
 * @param {import('../scene.js').Scene} scene
 * @param {number} entry
 */
export function describeWait(scene, entry) {
  const what = nameObject(scene, entry);
  return describePlace(scene, placeOfWait(scene, entry)) + (objectOf(scene, entry) ? `, on ${what}` : ` (${what})`);
}
