// The pieces that the panel of details is made of.
import { make, nameSpan, withBar } from './dom.js';
import { plural } from './format.js';
import { KERNEL, THREAD, kindOf, nameOf, stackOf } from '../data/profile.js';
import { NO_SELECTION } from '../state.js';

/** @typedef {import('./dom.js').Content} Content */

/**
 * Nothing if it would be empty.
 * @param {Content} title
 * @param {Content[]} contents
 */
export function section(title, contents) {
  return contents.some(Boolean) && make('section', '', make('h3', '', title), ...contents);
}

/**
 * The first few of a list, and a button that adds more.
 * @template T
 * @param {T[]} items
 * @param {number} count
 * @param {(item: T) => HTMLElement} show
 * @returns {HTMLElement[]}
 */
export function firstFew(items, count, show) {
  if (items.length <= count + 1) return items.map(show);
  const more = make('button', 'more', `${plural(items.length - count, 'more', 'more')}…`);
  more.onclick = () => more.replaceWith(...firstFew(items.slice(count), 100, show));
  return [...items.slice(0, count).map(show), more];
}

/**
 * A name and a figure, over a bar.
 * @template {HTMLElement} T
 * @param {T} element
 * @param {{name: string, note?: string, figure: string, share: number, color: string}} row
 */
export function asRankedRow(element, { name, note, figure, share, color }) {
  element.classList.add('ranked');
  element.title = note ? `${name}: ${note}` : name;
  element.append(nameSpan(name), ...(note ? [nameSpan(note, 'note')] : []), make('span', 'figure', figure));
  return withBar(element, share, color);
}

/**
 * @param {import('../scene.js').Scene} scene
 * @param {number} func
 */
export function functionButton(scene, func) {
  return make('button', { onclick: () => scene.update({ ...NO_SELECTION, func }) });
}

/**
 * A long text, with a button that copies it.
 * @param {string} text
 */
export function copyable(text) {
  const code = make('code', '', text);
  const button = make('button', 'more', text.endsWith('…') ? 'Copy its start' : 'Copy');
  button.onclick = () => {
    getSelection()?.selectAllChildren(code);
    navigator.clipboard?.writeText(text).then(() => { button.textContent = 'Copied'; }, () => {});
  };
  return make('div', 'copyable', code, button);
}

/** @param {string} path */
export function baseName(path) {
  return path.slice(path.lastIndexOf('/') + 1);
}

/**
 * A stack from its leaf to its root, with the program's own call in bold.
 * @param {import('../scene.js').Scene} scene
 * @param {number} leaf
 */
export function stackList(scene, leaf) {
  const { profile, owners } = scene;
  const { nodes, lines, files, functions } = profile;
  const stack = stackOf(profile, leaf).filter((node) => kindOf(profile, node) !== THREAD);
  const show = (/** @type {number} */ node) => {
    const line = lines[nodes.line[node]];
    const button = functionButton(scene, nodes.func[node]);
    button.className = node === owners.own[leaf] ? 'call own' : 'call';
    button.title = functions.name[nodes.func[node]];
    button.append(nameSpan(nameOf(profile, node)), make('span', 'place',
      line ? `${baseName(files[line.file])}:${line.number}` : functions.binary[nodes.func[node]]));
    return button;
  };
  const inKernel = Math.max(stack.findIndex((node) => kindOf(profile, node) !== KERNEL), 0);
  const unfold = make('button', 'more', `${plural(inKernel, 'call')} in the kernel…`);
  unfold.onclick = () => unfold.replaceWith(...stack.slice(0, inKernel).map(show));
  return make('div', 'stack', inKernel > 0 && unfold, ...firstFew(stack.slice(inKernel), 14, show));
}
