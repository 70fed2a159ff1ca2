// Adds up the call tree by function, by caller, by callee and by line.
import { THREAD } from './profile.js';

/**
 * @typedef {import('./profile.js').Profile} Profile
 * @typedef {import('./weights.js').Layer} Layer
 */

/**
 * A weight for each function. In a recursion only the outermost call counts towards the total.
 * @param {Profile} profile
 * @param {Layer} layer
 * @returns {Layer}
 */
export function weighFunctions({ nodes, functions }, layer) {
  const self = new Float64Array(functions.name.length);
  const total = new Float64Array(functions.name.length);
  const countedUntil = new Int32Array(functions.name.length);
  for (let node = 0; node < nodes.count; node++) {
    const func = nodes.func[node];
    self[func] += layer.self[node];
    if (node < countedUntil[func]) continue;
    total[func] += layer.total[node];
    countedUntil[func] = nodes.end[node];
  }
  return { self, total };
}

/**
 * The functions that have any weight, without the names of threads.
 * @param {Profile} profile
 * @param {Layer} byFunction
 */
export function listFunctions({ functions }, { total }) {
  return [...total.keys()].filter((func) => total[func] > 0 && functions.kind[func] !== THREAD);
}

/**
 * Groups the nodes that have weight by a key, leaving out those under another of their group, so
 * that a group's totals can be added.
 * @param {Profile} profile
 * @param {Layer} layer
 * @param {(node: number) => number} keyOf Negative for a node to leave out.
 */
export function groupNodes({ nodes }, { total }, keyOf) {
  /** @type {Map<number, number[]>} */
  const groups = new Map();
  for (let node = 1; node < nodes.count; node++) {
    const key = total[node] ? keyOf(node) : -1;
    if (key < 0) continue;
    const group = groups.get(key);
    if (!group) groups.set(key, [node]);
    else if (node >= nodes.end[group[group.length - 1]]) group.push(node);
  }
  return groups;
}

/**
 * @param {Profile} profile
 * @param {Layer} layer
 * @param {number} func
 */
export function surroundingsOf(profile, layer, func) {
  const { parent, line, func: funcs } = profile.nodes;
  const group = (/** @type {(node: number) => number} */ keyOf) => groupNodes(profile, layer, keyOf);
  return {
    callers: group((node) => (funcs[node] === func && parent[node] ? funcs[parent[node]] : -1)),
    callees: group((node) => (funcs[parent[node]] === func ? funcs[node] : -1)),
    lines: group((node) => (funcs[node] === func ? line[node] : -1)),
  };
}

/**
 * Whether each function's name has the text, in either case, or fits a /regular expression/.
 * @param {Profile} profile
 * @param {string} search
 */
export function matchFunctions({ functions }, search) {
  try {
    const pattern = /^\/(.+)\/(i?)$/.exec(search);
    const expression = pattern && new RegExp(pattern[1], pattern[2]);
    if (expression) return functions.name.map((name, func) => func > 0 && expression.test(name));
  } catch {
    // One that is still being typed is searched for as text.
  }
  const text = search.toLowerCase();
  return functions.name.map((name, func) => func > 0 && name.toLowerCase().includes(text));
}
