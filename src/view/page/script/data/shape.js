// Which nodes of the call tree are shown, and which of them have the self time.
import { LANGUAGE, LIBRARY, PROGRAM, RUNTIME, THREAD, kindOf } from './profile.js';

/**
 * @typedef {import('./profile.js').Profile} Profile
 *
 * @typedef {object} Shape For each node:
 * @property {Uint8Array} hidden Whether it is left out, so that its callees take its place.
 * @property {Int32Array} above Its nearest caller that is shown.
 * @property {Int32Array} depth Among those that are shown.
 * @property {Int32Array} holder The node whose self time its samples are. As in `dwell report`, that
 *   is the function that holds the code, whatever was inlined there.
 * @property {Int32Array} billed The same, but as in the summary an interpreter's time is that of the
 *   function that it ran.
 *
 * @typedef {object} Plumbing For each node:
 * @property {Uint8Array} folded Whether it only leads to the program, or runs it.
 * @property {Int32Array} interpreted If it is an interpreter's, the call of the function that it ran.
 */

/**
 * The origin of the code that is nearest to the user: their own, unless they profile a library.
 * @param {Profile} profile
 */
export function ownOrigin({ functions }) {
  return functions.origin.reduce((best, origin) => Math.max(best, origin), 0);
}

/**
 * For each node under a language's function, that function's call if the node is its interpreter's.
 * The interpreter is the binary that called the language's first function, as in hot_spots.c.
 * @param {Profile} profile
 */
function findInterpreted(profile) {
  const { nodes: { count, parent, func }, functions: { binary } } = profile;
  const [innermost, entrance, interpreted] = [0, 1, 2].map(() => new Int32Array(count));
  for (let node = 1; node < count; node++) {
    const caller = parent[node];
    const isLanguage = kindOf(profile, node) === LANGUAGE;
    innermost[node] = isLanguage ? node : innermost[caller];
    entrance[node] = entrance[caller] || (isLanguage ? caller : 0);
    if (isLanguage || !entrance[node]) continue;
    if (binary[func[node]] === binary[func[entrance[node]]]) interpreted[node] = innermost[node];
  }
  return interpreted;
}

/**
 * Makes the binaries that call a language's functions count as its runtime, wherever they are
 * installed.
 * @param {Profile} profile
 */
export function markInterpreters({ nodes, functions: { kind, binary, origin } }) {
  const { count, parent, func } = nodes;
  const interpreters = new Set();
  for (let node = 1; node < count; node++) {
    const caller = func[parent[node]];
    if (kind[func[node]] === LANGUAGE && kind[caller] !== LANGUAGE) interpreters.add(binary[caller]);
  }
  if (!interpreters.size) return;
  binary.forEach((name, each) => {
    if (!interpreters.has(name)) return;
    origin[each] = Math.min(origin[each], RUNTIME);
    if (kind[each] === PROGRAM) kind[each] = LIBRARY;
  });
  for (let node = 1; node < count; node++) nodes.origin[node] = Math.min(nodes.origin[node], origin[func[node]]);
}

/**
 * For each node, whether most of the samples under it pass through a goal further down.
 * @param {Profile} profile
 * @param {(node: number) => boolean} isGoal
 */
function findWaysTo({ nodes: { count, parent }, entries }, isGoal) {
  const [samples, passing] = [0, 1].map(() => new Float64Array(count));
  const leads = new Uint8Array(count);
  for (let entry = 0; entry < entries.node.length; entry++) samples[entries.node[entry]] += entries.count[entry];
  for (let node = count - 1; node > 0; node--) {
    leads[node] = +(passing[node] > samples[node] / 2);
    samples[parent[node]] += samples[node];
    passing[parent[node]] += isGoal(node) ? samples[node] : passing[node];
  }
  return leads;
}

/**
 * Start-up code, and an interpreter's frames around its language's functions.
 * @param {Profile} profile
 * @returns {Plumbing}
 */
export function findPlumbing(profile) {
  const { nodes: { count, parent, func, origin }, functions: { name, binary } } = profile;
  const [inProgram, isEntry, folded] = [0, 1, 2].map(() => new Uint8Array(count));
  // In a stripped program, a call to this is all that tells _start.
  const startsMain = name.map((text) => +text.startsWith('__libc_start_main'));
  const isLibc = binary.map((text) => /^(libc|libpthread|ld-musl)[.-]/.test(text));
  const toProgram = findWaysTo(profile, (node) => origin[node] > RUNTIME
    || (origin[node] === RUNTIME && isLibc[func[parent[node]]] && !isLibc[func[node]]));
  const toLanguage = !profile.functions.kind.includes(LANGUAGE) ? new Uint8Array(count)
    : findWaysTo(profile, (node) => kindOf(profile, node) === LANGUAGE);
  const interpreted = findInterpreted(profile);
  for (let node = 1; node < count; node++) isEntry[parent[node]] |= startsMain[func[node]];
  const own = Math.max(ownOrigin(profile), RUNTIME + 1);
  for (let node = 1; node < count; node++) {
    const kind = kindOf(profile, node);
    const isRuntime = origin[node] === RUNTIME || isEntry[node] > 0;
    inProgram[node] = inProgram[parent[node]] | +(kind === LANGUAGE || (origin[node] > RUNTIME && !isRuntime));
    if (kind === LANGUAGE || kind === THREAD) continue;
    const launches = toLanguage[node] && (isRuntime || (!inProgram[parent[node]] && origin[node] < own));
    folded[node] = +Boolean(interpreted[node] || launches || (isRuntime && toProgram[node] && !inProgram[node]));
    if (launches) inProgram[node] = inProgram[parent[node]];
  }
  return { folded, interpreted };
}

/**
 * @param {Profile} profile
 * @param {import('../state.js').State} state
 * @param {Plumbing} plumbing
 * @returns {Shape}
 */
export function shapeTree(profile, state, plumbing) {
  const { nodes: { count, parent, func, origin }, functions: { inlined } } = profile;
  const least = state.mine ? ownOrigin(profile) : 0;
  const isForeign = (/** @type {number} */ node) => origin[node] < least && kindOf(profile, node) !== THREAD;
  const hidden = new Uint8Array(count);
  const [above, depth, holder, billed, outer] = [0, 1, 2, 3, 4].map(() => new Int32Array(count));
  for (let node = 1; node < count; node++) {
    const caller = parent[node];
    outer[node] = inlined[func[node]] ? outer[caller] : node;
    // The user's code may be inlined into a library's template, and is then all that there is of it.
    const isPart = outer[node] !== node && !isForeign(outer[node]);
    holder[node] = isForeign(node) || isPart ? holder[caller] : node;
    billed[node] = holder[plumbing.interpreted[holder[node]] || node];
    hidden[node] = +(isForeign(node) || (isPart && !state.inlined) || (plumbing.folded[node] > 0 && !state.runtime));
    above[node] = hidden[caller] ? above[caller] : caller;
    depth[node] = depth[caller] + 1 - hidden[node];
  }
  return { hidden, above, depth, holder, billed };
}
