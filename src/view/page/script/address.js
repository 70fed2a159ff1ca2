// Keeps the state in the address. What the state has as a position in a table goes there by name,
// as the next recording puts something else in that position.
import { DEFAULT_STATE } from './state.js';

/**
 * @typedef {import('./data/profile.js').Profile} Profile
 * @typedef {import('./state.js').State} State
 * @typedef {{count: number, nameAt: (position: number) => string}} Table
 */

/**
 * @param {number} hash
 * @param {number} value
 */
function mixHash(hash, value) {
  return Math.imul(hash ^ value ^ (hash >>> 15), 0x01000193) >>> 0;
}

/** @param {string} text */
function hashText(text) {
  let hash = 1;
  for (let i = 0; i < text.length; i++) hash = mixHash(hash, text.charCodeAt(i));
  return hash;
}

/**
 * Numbers the second and later uses of a name.
 * @param {string[]} names
 * @returns {Table}
 */
function tableOf(names) {
  /** @type {Map<string, number>} */
  const uses = new Map();
  const unique = names.map((name) => {
    const earlier = uses.get(name) ?? 0;
    uses.set(name, earlier + 1);
    return earlier ? `${name}.${earlier}` : name;
  });
  return { count: names.length, nameAt: (position) => unique[position] };
}

/**
 * @param {Profile} profile
 * @returns {Record<string, Table>} For each member of the state that is a position.
 */
function nameTables({ functions, processes, tracks, nodes, entries }) {
  const { name, folded, binary, file, inlined } = functions;
  const hashes = name.map((text, func) => hashText(`${text} ${binary[func]} ${file[func]} ${inlined[func]}`));
  const paths = new Uint32Array(nodes.count);
  for (let node = 1; node < nodes.count; node++) {
    paths[node] = mixHash(paths[nodes.parent[node]], hashes[nodes.func[node]]);
  }
  const process = tableOf(processes.map(({ pid }) => `${pid}`));
  const waitHash = (/** @type {number} */ entry) =>
    [paths[entries.node[entry]], entries.reason[entry], paths[entries.wakerNode[entry]], entries.labels[entry]]
      .reduce(mixHash);
  return {
    process,
    command: process,
    track: tableOf(tracks.map(({ tid }) => `${tid}`)),
    func: tableOf(hashes.map((hash, func) => `${(folded[func] || name[func]).slice(-40)}-${hash.toString(36)}`)),
    zoom: { count: nodes.count, nameAt: (node) => paths[node].toString(36) },
    wait: { count: entries.node.length + 1, nameAt: (wait) => waitHash(wait - 1).toString(36) },
  };
}

export class Address {
  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    /** @type {?Record<string, Table>} */
    this.tables = null;
  }

  /** @param {string} key */
  table(key) {
    return (this.tables ??= nameTables(this.profile))[key];
  }

  /**
   * @param {string} key
   * @param {string} text
   */
  readNumber(key, text) {
    const table = this.table(key);
    const most = key === 'depth' ? this.profile.nodes.count : this.profile.durationNs;
    if (!table) return /^\d+$/.test(text) && +text <= most ? +text : 0;
    for (let position = 1; position < table.count; position++) if (table.nameAt(position) === text) return position;
    return 0;
  }

  /**
   * Anyone may have written the address, so what does not fit this profile is dropped.
   * @returns {State}
   */
  load() {
    const given = new URLSearchParams(location.hash.slice(1));
    const pairs = Object.entries(DEFAULT_STATE).map(([key, usual]) => {
      const text = given.get(key);
      if (text === null) return [key, usual];
      if (typeof usual === 'number') return [key, this.readNumber(key, text)];
      return [key, typeof usual === 'boolean' ? text === 'true' : text];
    });
    return Object.fromEntries(pairs);
  }

  /**
   * @param {State} state
   * @param {boolean} isStep
   */
  save(state, isStep) {
    const changed = Object.entries(state)
      .filter(([key, value]) => value !== DEFAULT_STATE[/** @type {keyof State} */ (key)])
      .map(([key, value]) => [key, (typeof value === 'number' && this.table(key)?.nameAt(value)) || `${value}`]);
    const hash = `#${new URLSearchParams(changed)}`;
    if (hash === (location.hash || '#')) return;
    try {
      history[isStep ? 'pushState' : 'replaceState'](null, '', hash);
    } catch {
      // Some previews forbid it, and Safari does when a key repeats fast. The page works without.
    }
  }
}
