// Draws the timeline: a chart of the whole recording, an axis, and a row for each thread.
import { measureActivity } from './data/activity.js';
import { reasonColor } from './widgets/colors.js';
import { formatInstant } from './widgets/format.js';

/**
 * @typedef {import('./data/activity.js').Span} Span
 * @typedef {import('./widgets/canvas.js').Painter} Painter
 * @typedef {import('./scene.js').Scene} Scene
 */

export const TRACK_HEIGHT = 20;
export const CHART_HEIGHT = 26;
export const AXIS_HEIGHT = 17;
export const CARET_WIDTH = 18;

/** Maps a span of time onto the part of a canvas that is to the right of the names. */
export class Scale {
  /**
   * @param {number} canvasWidth
   * @param {Span} span
   */
  constructor(canvasWidth, span) {
    this.left = Math.round(Math.min(canvasWidth * 0.32, 320));
    this.width = Math.max(canvasWidth - this.left, 1);
    this.span = span;
    this.nsPerPixel = (span[1] - span[0]) / this.width;
  }

  /** @param {number} timeNs */
  xOf(timeNs) {
    return this.left + Math.min(Math.max((timeNs - this.span[0]) / this.nsPerPixel, 0), this.width);
  }

  /** @param {number} x */
  timeAt(x) {
    return this.span[0] + Math.min(Math.max(x - this.left, 0), this.width) * this.nsPerPixel;
  }
}

/**
 * Stacks the levels of each slice from the bottom up.
 * @param {Painter} painter
 * @param {Scene} scene
 * @param {Float64Array[]} levels
 * @param {{left: number, width: number, bottom: number, height: number}} area
 * @param {number} full The level that fills the height; more than that is squeezed in.
 */
function drawLevels(painter, { profile }, levels, { left, width, bottom, height }, full) {
  const count = levels[0].length;
  const sums = levels[0].map((_, x) => levels.reduce((sum, level) => sum + level[x], 0));
  const heights = new Float64Array(count);
  const edge = (/** @type {number} */ x) => left + Math.round(x * width / count);
  levels.forEach((level, reason) => {
    const color = reasonColor(profile, reason);
    for (let x = 0; x < count; x++) {
      if (level[x] < full * 1e-6) continue; // Rounding leaves a trace of what has ended.
      const part = Math.max(height * level[x] / Math.max(sums[x], full), reason ? 0.5 : 1.5);
      heights[x] += part;
      painter.box(color, edge(x), bottom - heights[x], edge(x + 1) - edge(x), part);
    }
  });
}

/**
 * @param {Painter} painter
 * @param {Scene} scene
 * @param {Scale} scale Of the whole recording.
 */
export function drawChart(painter, scene, scale) {
  const { profile, view, drawn } = scene;
  const count = Math.ceil(scale.width / 4);
  const [running] = scene.keep('chart', [count, drawn],
    () => measureActivity(scene, profile.tracks.keys(), scale.span, count));
  const peak = Math.max(...running);
  const full = view.isTime ? Math.max(Math.round(peak), 1) : peak;
  painter.box('sunken', scale.left, 0, scale.width, CHART_HEIGHT);
  drawLevels(painter, scene, [running], { ...scale, bottom: CHART_HEIGHT, height: CHART_HEIGHT }, full);
  const title = view.isTime ? `CPUs busy, 0 to ${full}` : view.id === 'held' ? 'Allocated' : view.name;
  painter.text('muted', title, CARET_WIDTH, CHART_HEIGHT / 2, scale.left - CARET_WIDTH - 4);
}

/**
 * @param {Painter} painter
 * @param {Scale} scale
 * @param {number} top
 */
export function drawAxis(painter, scale, top) {
  const [fromNs, toNs] = scale.span;
  const roughNs = 90 * scale.nsPerPixel;
  const decade = 10 ** Math.floor(Math.log10(roughNs));
  const stepNs = decade * ([1, 2, 5].find((factor) => factor * decade >= roughNs) ?? 10);
  painter.setFont('11px');
  for (let tick = Math.ceil(fromNs / stepNs); tick * stepNs < toNs; tick++) {
    const x = Math.round(scale.xOf(tick * stepNs));
    const y = top + AXIS_HEIGHT / 2 + 1;
    const label = formatInstant(tick * stepNs, stepNs, toNs);
    painter.box('border', x, top + 3, 1, AXIS_HEIGHT - 3);
    if (x + 7 * label.length < scale.left + scale.width) painter.text('muted', label, x + 4, y, 90);
  }
}

/**
 * Veils what lies outside a span.
 * @param {Painter} painter
 * @param {Scale} scale
 * @param {Span} span
 * @param {number} height
 */
export function drawSelection(painter, scale, span, height) {
  const [from, to] = span.map((timeNs) => Math.round(scale.xOf(timeNs)));
  painter.box('background', scale.left, 0, from - scale.left, height, 0.65);
  painter.box('background', to, 0, painter.width - to, height, 0.65);
  painter.outline('accent', from - 1, 0, Math.max(to - from + 2, 3), height);
}

/**
 * @param {Painter} painter
 * @param {Scene} scene
 * @param {Scale} scale
 * @param {import('./data/activity.js').Row} row
 * @param {{top: number, levels: Float64Array[], isOpen: boolean}} look
 */
export function drawRow(painter, scene, scale, row, { top, levels, isOpen }) {
  const { state, view } = scene;
  const middle = top + TRACK_HEIGHT / 2;
  const isProcess = row.kind !== 'thread' && row.name !== '';
  const isKept = row.tracks.some((track) => scene.chosenTracks[track]);
  if (scene.choosesThreads ? isKept : state.command > 0 && state.command === row.process) {
    painter.box('selected', 0, top, scale.left - 4, TRACK_HEIGHT);
  }
  if (row.kind === 'group') painter.text('muted', isOpen ? '▾' : '▸', 4, middle, CARET_WIDTH);

  let x = CARET_WIDTH + (isProcess ? 0 : 12);
  painter.setFont(isProcess ? '600 12px' : '12px');
  if (row.name) x += 7 + painter.text(isKept ? 'text' : 'muted', row.name, x, middle, scale.left - x - 8);
  painter.setFont('11px');
  painter.text('muted', row.note, x, middle, scale.left - x - 8);

  const area = { ...scale, bottom: top + TRACK_HEIGHT - 2, height: TRACK_HEIGHT - 4 };
  painter.box('sunken', scale.left, top + 2, scale.width, area.height);
  drawLevels(painter, scene, levels, area, view.isTime ? 1 : Math.max(...levels[0], 1));
  if (!isKept || row.kind === 'idle') painter.box('background', scale.left, top, scale.width, TRACK_HEIGHT, 0.6);
}
