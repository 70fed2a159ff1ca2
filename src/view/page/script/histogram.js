// The durations of requests, or of a function's calls. Dragging over them filters every view.
import { make } from './dom.js';
import { formatTime, plural } from './format.js';
import { NO_BINS, NO_SELECTION, NO_ZOOM, keepsBin } from './state.js';
import { section } from './widgets.js';

/** @typedef {import('./scene.js').Scene} Scene */

const SLOW_SHARE = 0.05;

/**
 * @param {number} shortest
 * @param {number} longest
 */
export function describeBins(shortest, longest) {
  return `${formatTime(2 ** (shortest - 1))} to ${formatTime(2 ** longest)}`;
}

/**
 * The bins of the slowest twentieth; failing that, the last one.
 * @param {number[]} counts
 * @param {number} longest
 */
function slowBins(counts, longest) {
  const most = SLOW_SHARE * counts.reduce((sum, count) => sum + count);
  let shortest = longest;
  for (let slow = counts[longest]; shortest > 1 && slow + counts[shortest - 1] <= most;) slow += counts[--shortest];
  while (!counts[shortest]) shortest++;
  return { shortest, longest };
}

/**
 * @param {Scene} scene
 * @param {number[]} bins
 * @param {string} noun
 */
function drawBars({ profile: { latency: { counts } }, state, update }, bins, noun) {
  const choose = (/** @type {number[]} */ ...ends) =>
    update({ shortest: Math.min(...ends), longest: Math.max(...ends) });
  const bars = bins.map((bin) => {
    const text = `${describeBins(bin, bin)}: ${plural(counts[bin], noun)}`;
    const bar = make('button', {
      id: `bin-${bin}`,
      title: text,
      ariaLabel: text,
      ariaPressed: `${state.longest > 0 && keepsBin(state, bin)}`,
      onclick: ({ detail }) => detail || choose(bin), // The keyboard's; the pointer is handled below.
    });
    // The slow ones are few, and would not show on a linear scale.
    bar.style.setProperty('--share', `${100 * Math.log1p(counts[bin]) / Math.log1p(Math.max(...counts))}%`);
    return bar;
  });
  const chart = make('div', { id: 'histogram' }, ...bars);
  const binAt = (/** @type {PointerEvent} */ { clientX }) => {
    const { left, width } = chart.getBoundingClientRect();
    return bins[Math.min(Math.max(Math.floor(bins.length * (clientX - left) / width), 0), bins.length - 1)];
  };
  chart.onpointerdown = (down) => {
    chart.setPointerCapture(down.pointerId);
    chart.onpointermove = (move) => bars.forEach((bar, i) => {
      bar.ariaPressed = `${(bins[i] - binAt(down)) * (bins[i] - binAt(move)) <= 0}`;
    });
    chart.onpointerup = (up) => choose(binAt(down), binAt(up));
  };
  return chart;
}

/** @param {Scene} scene */
export function histogram(scene) {
  const { profile: { latency: { name, counts } }, state, update } = scene;
  const used = [...counts.keys()].filter((bin) => counts[bin]);
  if (!used.length) return false;
  const [first, last] = [used[0], used[used.length - 1]];
  const noun = name ? 'call' : 'request';
  const count = (/** @type {(bin: number) => boolean} */ isIn) =>
    plural(used.reduce((sum, bin) => sum + (isIn(bin) ? counts[bin] : 0), 0), noun);
  const compare = () => update({
    ...NO_SELECTION, ...NO_ZOOM, ...(state.longest ? {} : slowBins(counts, last)), compare: true, view: 'wall',
  });
  return section(name ? `Calls of ${name}` : 'Requests', [
    drawBars(scene, [...counts.keys()].slice(first, last + 1), noun),
    make('div', 'scale', ...[formatTime(2 ** (first - 1)), count((bin) => keepsBin(state, bin)), formatTime(2 ** last)]
      .map((text) => make('span', '', text))),
    scene.isComparison
      ? make('button', { id: 'compare', className: 'more', onclick: () => update(NO_BINS) },
        `Set against the other ${count((bin) => !keepsBin(state, bin))}. Stop`)
      : used.length > 1 && make('button', { id: 'compare', className: 'more', onclick: compare },
        `Compare ${state.longest ? 'these' : 'the slowest'} with the others`),
  ]);
}
