// Which nodes of the call tree are shown, and which of them have the self time.
import { LANGUAGE, RUNTIME, THREAD, kindOf } from './profile.js';

/**
 * @typedef {import('./profile.js').Profile} Profile
 *
 * @typedef {object} Shape For each node:
 * @property {Uint8Array} hidden Whether it is left out, so that its callees take its place.
 * @property {Int32Array} above Its nearest caller that is shown.
 * @property {Int32Array} depth Among those that are shown.
 * @property {Int32Array} holder The node whose self time its samples are. As in `dwell report`, that
 *   is the function that holds the code, whatever was inlined there.
 */

/**
 * The origin of the code that is nearest to the user: their own, unless they profile a library.
 * @param {Profile} profile
 */
export function ownOrigin({ functions }) {
  return functions.origin.reduce((best, origin) => Math.max(best, origin), 0);
}

/**
 * Makes the binaries that call a language's functions count as its runtime, wherever they are
 * installed.
 * @param {Profile} profile
 */
export function markInterpreters({ nodes: { count, parent, func }, functions: { kind, binary, origin } }) {
  const interpreters = new Set();
  for (let node = 1; node < count; node++) {
    const caller = func[parent[node]];
    if (kind[func[node]] === LANGUAGE && kind[caller] !== LANGUAGE) interpreters.add(binary[caller]);
  }
  binary.forEach((name, each) => {
    if (interpreters.has(name)) origin[each] = Math.min(origin[each], RUNTIME);
  });
}

/**
 * The calls that only lead to the program: start-up code, and an interpreter's between two of its
 * language's functions.
 * @param {Profile} profile
 */
export function findPlumbing(profile) {
  const { nodes: { count, parent, func }, functions: { name, origin } } = profile;
  const [toProgram, toLanguage, inProgram, isEntry, plumbing] = [0, 1, 2, 3, 4].map(() => new Uint8Array(count));
  // In a stripped program, a call to this is all that tells _start.
  const startsMain = name.map((text) => +text.startsWith('__libc_start_main'));
  for (let node = count - 1; node > 0; node--) {
    const isLanguage = kindOf(profile, node) === LANGUAGE;
    toProgram[parent[node]] |= toProgram[node] | +(origin[func[node]] > RUNTIME);
    toLanguage[parent[node]] |= toLanguage[node] | +isLanguage;
    isEntry[parent[node]] |= startsMain[func[node]];
  }
  for (let node = 1; node < count; node++) {
    const isRuntime = origin[func[node]] === RUNTIME || isEntry[node];
    inProgram[node] = inProgram[parent[node]] | +(origin[func[node]] > RUNTIME && !isRuntime);
    if (!isRuntime || kindOf(profile, node) === LANGUAGE) continue;
    plumbing[node] = toLanguage[node] | (toProgram[node] & ~inProgram[node]);
  }
  return plumbing;
}

/**
 * @param {Profile} profile
 * @param {import('./state.js').State} state
 * @param {Uint8Array} plumbing
 * @returns {Shape}
 */
export function shapeTree(profile, state, plumbing) {
  const { nodes: { count, parent, func }, functions: { origin, inlined } } = profile;
  const least = state.mine ? ownOrigin(profile) : 0;
  const isForeign = (/** @type {number} */ node) => origin[func[node]] < least && kindOf(profile, node) !== THREAD;
  const hidden = new Uint8Array(count);
  const [above, depth, holder, outer] = [0, 1, 2, 3].map(() => new Int32Array(count));
  for (let node = 1; node < count; node++) {
    const caller = parent[node];
    outer[node] = inlined[func[node]] ? outer[caller] : node;
    // The user's code may be inlined into a library's template, and is then all that there is of it.
    const isPart = outer[node] !== node && !isForeign(outer[node]);
    holder[node] = isForeign(node) || isPart ? holder[caller] : node;
    hidden[node] = +(isForeign(node) || (isPart && !state.inlined) || (plumbing[node] > 0 && !state.runtime));
    above[node] = hidden[caller] ? above[caller] : caller;
    depth[node] = depth[caller] + 1 - hidden[node];
  }
  return { hidden, above, depth, holder };
}
