// The source lines in which a function spent its time.
import { make, withBar } from './widgets/dom.js';
import { formatShare } from './widgets/format.js';
import { sumOver } from './data/weights.js';
import { baseName } from './widgets/widgets.js';

/** @typedef {import('./data/profile.js').Line} Line */

const MOST_HOT_LINES = 12;
const LINES_AROUND = 2;

/**
 * @param {Line[]} lines Of one file, in order.
 * @param {Map<Line, number>} shares
 */
function listing(lines, shares) {
  const texts = lines.map(({ text }) => text ?? '');
  const indent = Math.min(...texts.filter((text) => text.trim()).map((text) => text.search(/\S/)));
  const most = Math.max(...lines.map((line) => shares.get(line) ?? 0));
  return make('div', 'listing', make('div', '', ...lines.map((line, i) => {
    const share = shares.get(line) ?? 0;
    const isAfterGap = i > 0 && line.number > lines[i - 1].number + 1;
    return withBar(make('div', isAfterGap ? 'line after-gap' : 'line',
      make('span', 'figure', share ? formatShare(share) : ''),
      make('span', 'line-number', `${line.number}`),
      make('code', '', texts[i].slice(indent))), share / most, 'running');
  })));
}

/**
 * @param {import('./data/profile.js').Profile} profile
 * @param {Line[]} lines
 */
function remarkOn({ noSource }, lines) {
  if (lines.some(({ outdated }) => outdated)) return ', changed since the build';
  if (lines.some(({ text }) => text !== null)) return '';
  return noSource ? ', left out by --no-source' : ', text not available';
}

/**
 * @param {import('./scene.js').Scene} scene
 * @param {Map<number, number[]>} nodesByLine
 */
export function sourceListings({ profile, weights }, nodesByLine) {
  const shares = new Map([...nodesByLine].map(([line, nodes]) =>
    [profile.lines[line], sumOver(weights.main.total, nodes) / weights.whole]));
  const hot = [...shares].sort((a, b) => b[1] - a[1]).slice(0, MOST_HOT_LINES).map(([line]) => line);
  return [...new Set(hot.map(({ file }) => file))].flatMap((file) => {
    const isNear = (/** @type {Line} */ line) => hot.some((other) => other.file === file
      && Math.abs(other.number - line.number) <= (line.text === null ? 0 : LINES_AROUND));
    const lines = profile.lines.filter((line) => line.file === file && isNear(line))
      .sort((a, b) => a.number - b.number);
    const path = profile.files[file];
    return [make('p', { className: 'muted', title: path }, baseName(path) + remarkOn(profile, lines)),
      listing(lines, shares)];
  });
}
