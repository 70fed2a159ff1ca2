// Adds up the call tree by function, by caller, by callee and by line.
import { THREAD } from './profile.js';
import { ownOrigin } from './shape.js';

/**
 * @typedef {import('./profile.js').Profile} Profile
 * @typedef {import('./weights.js').Layer} Layer
 * @typedef {import('./shape.js').Shape} Shape
 */

/**
 * A weight for each function. In a recursion only the outermost call counts towards the total.
 * @param {Profile} profile
 * @param {Shape} shape
 * @param {Layer} layer
 * @returns {Layer}
 */
export function weighFunctions({ nodes, functions }, { holder }, layer) {
  const self = new Float64Array(functions.name.length);
  const total = new Float64Array(functions.name.length);
  const countedUntil = new Int32Array(functions.name.length);
  for (let node = 0; node < nodes.count; node++) {
    const func = nodes.func[node];
    self[nodes.func[holder[node]]] += layer.self[node];
    if (node < countedUntil[func]) continue;
    total[func] += layer.total[node];
    countedUntil[func] = nodes.end[node];
  }
  return { self, total };
}

/**
 * The self weight of each function, but with an interpreter's given to the function that it ran.
 * @param {Profile} profile
 * @param {Shape} shape
 * @param {Layer | undefined} layer
 */
export function billFunctions({ nodes, functions }, { billed }, layer) {
  const weights = new Float64Array(functions.name.length);
  layer?.self.forEach((self, node) => { weights[nodes.func[billed[node]]] += self; });
  return weights;
}

/**
 * The functions that have any weight and are not switched off, without the names of threads.
 * @param {import('../scene.js').Scene} scene
 */
export function listFunctions({ profile, state, byFunction: { self, total } }) {
  const { kind, origin, inlined } = profile.functions;
  const least = state.mine ? ownOrigin(profile) : 0;
  return [...total.keys()].filter((func) => total[func] > 0 && kind[func] !== THREAD && origin[func] >= least
    && (state.inlined || !inlined[func] || self[func] > 0));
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
 * @param {import('../scene.js').Scene} scene
 * @param {number} func
 */
export function surroundingsOf({ profile, weights, shape: { above, hidden } }, func) {
  const { parent, line, func: funcs } = profile.nodes;
  const group = (/** @type {(node: number) => number} */ keyOf) => groupNodes(profile, weights.main, keyOf);
  const isCallee = (/** @type {number} */ node) =>
    (hidden[parent[node]] && funcs[parent[node]] === func) || (!hidden[node] && funcs[above[node]] === func);
  return {
    callers: group((node) => (funcs[node] === func && above[node] ? funcs[above[node]] : -1)),
    callees: group((node) => (isCallee(node) ? funcs[node] : -1)),
    lines: group((node) => (funcs[node] === func ? line[node] : -1)),
  };
}

/**
 * Tells whether a text has the search in it, in either case, or fits it as a /regular expression/.
 * @param {string} search
 * @returns {(text: string) => boolean}
 */
export function makeMatcher(search) {
  try {
    const pattern = /^\/(.+)\/(i?)$/.exec(search);
    const expression = pattern && new RegExp(pattern[1], pattern[2]);
    if (expression) return (text) => expression.test(text);
  } catch {
    // One that is still being typed is searched for as text.
  }
  return (text) => text.toLowerCase().includes(search.toLowerCase());
}

/**
 * Whether each function matches. Template arguments count only if nothing else does, as they name
 * the types and lambdas of half the program.
 * @param {Profile} profile
 * @param {string} search
 */
export function matchFunctions({ functions: { name, folded } }, search) {
  const isMatch = makeMatcher(search.replaceAll('<…>', '<>'));
  const matches = name.map((text, func) => func > 0 && isMatch(folded[func] || text));
  return matches.includes(true) ? matches : name.map((text, func) => func > 0 && isMatch(text));
}
