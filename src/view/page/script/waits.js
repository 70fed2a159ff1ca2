// Adds up waits by who waited where and why, and by who ended them.
import { KERNEL, WAITING_FOR_CPU, kindOf, nameOf } from './profile.js';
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
 * For each node: the root that names its thread, and the innermost call that is the program's own
 * rather than a library's way to wait; failing that, the innermost outside the kernel.
 * @param {Profile} profile
 */
export function findOwners(profile) {
  const { count, parent, func } = profile.nodes;
  const root = new Int32Array(count);
  const own = new Int32Array(count);
  const isPlumbing = (/** @type {number} */ node) => profile.functions.plumbing[func[node]];
  for (let node = 1; node < count; node++) {
    const above = parent[node];
    root[node] = root[above] || node;
    const inherits = above && isPlumbing(node)
      && (!isPlumbing(own[above]) || kindOf(profile, node) === KERNEL);
    own[node] = inherits ? own[above] : node;
  }
  return { root, own };
}

/**
 * @param {import('./scene.js').Scene} scene
 * @param {Iterable<number>} entries
 * @param {(entry: number) => number} keyOf
 * @returns {WaitGroup[]} The heaviest first.
 */
function groupEntries({ waitingNs }, entries, keyOf) {
  /** @type {Map<number, WaitGroup>} */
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
  const { entries, reasons } = scene.profile;
  return placeKey(scene, placeOfWait(scene, entry)) * reasons.length + entries.reason[entry];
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
