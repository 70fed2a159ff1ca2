// The durations of requests, or of a function's calls. Dragging over them filters every view.
import { make } from './widgets/dom.js';
import { formatTime, plural } from './widgets/format.js';
import { NO_BINS, NO_SELECTION, NO_ZOOM, keepsBin } from './state.js';
import { section } from './widgets/widgets.js';

/**
 * @typedef {import('./scene.js').Scene} Scene
 * @typedef {import('./data/profile.js').Histogram} Histogram
 */

const SLOW_SHARE = 0.05;

/**
 * @param {number} shortest
 * @param {number} longest
 */
export function describeBins(shortest, longest) {
  return `${formatTime(2 ** (shortest - 1))} to ${formatTime(2 ** longest)}`;
}

/**
 * The bins from that of a duration on, without empty ones at the ends.
 * @param {Histogram} histogram
 * @param {number} ns
 */
export function binsFrom({ counts }, ns) {
  const used = [...counts.keys()].filter((bin) => counts[bin]);
  const longest = used[used.length - 1];
  return { shortest: used.find((bin) => 2 ** bin > ns) ?? longest, longest };
}

/**
 * The bins of the slowest twentieth; failing that, the last one. Those that take up to twice
 * the median are not slow.
 * @param {Histogram} histogram
 */
function slowBins(histogram) {
  const { counts, medianNs } = histogram;
  const most = SLOW_SHARE * counts.reduce((sum, count) => sum + count);
  let bin = counts.length - 1;
  for (let slow = 0; 2 ** (bin - 1) > 2 * medianNs && slow + counts[bin] <= most;) slow += counts[bin--];
  return binsFrom(histogram, 2 ** bin);
}

/**
 * @param {Scene} scene
 * @param {number[]} counts
 * @param {number[]} bins
 * @param {string} noun
 */
function drawBars({ state, update }, counts, bins, noun) {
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

/** @param {Histogram} histogram */
function titleOfHistogram({ name }) {
  return name ? `Calls of ${name}` : 'Requests';
}

/** @param {Scene} scene */
function histogramChooser({ profile: { histograms }, histogram: shown, update }) {
  const options = histograms.map((each) =>
    make('option', { value: each.name || 'requests', selected: each === shown }, titleOfHistogram(each)));
  const select = make('select', { id: 'histograms', ariaLabel: 'What was timed' }, ...options);
  select.onchange = () => update({ ...NO_BINS, histogram: select.value });
  return select;
}

/** @param {Scene} scene */
export function histogramSection(scene) {
  const { profile, histogram, state, update } = scene;
  if (!histogram) return false;
  const { name, counts, medianNs, longestNs } = histogram;
  const used = [...counts.keys()].filter((bin) => counts[bin]);
  const [first, last] = [used[0], used[used.length - 1]];
  const noun = name ? 'call' : 'request';
  const count = (/** @type {(bin: number) => boolean} */ isIn) =>
    plural(used.reduce((sum, bin) => sum + (isIn(bin) ? counts[bin] : 0), 0), noun);
  const compare = () => update({
    ...NO_SELECTION, ...NO_ZOOM, ...(state.longest ? {} : slowBins(histogram)), compare: true, view: 'wall',
  });
  const title = profile.histograms.length > 1 ? histogramChooser(scene)
    : make('span', 'title', titleOfHistogram(histogram));
  return section(title, [
    make('p', 'muted small', `In all: median ${formatTime(medianNs)}, longest ${formatTime(longestNs)}`),
    drawBars(scene, counts, [...counts.keys()].slice(first, last + 1), noun),
    make('div', 'scale', ...[formatTime(2 ** (first - 1)), count((bin) => keepsBin(state, bin)), formatTime(2 ** last)]
      .map((text) => make('span', '', text))),
    scene.isComparison
      ? make('button', { id: 'compare', className: 'more', onclick: () => update(NO_BINS) },
        `Set against the other ${count((bin) => !keepsBin(state, bin))}. Stop`)
      : used.length > 1 && make('button', { id: 'compare', className: 'more', onclick: compare },
        `Compare ${state.longest ? 'these' : 'the slowest'} with the others`),
  ]);
}
