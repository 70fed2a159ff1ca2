// The chart of held bytes over time, in which the moment for the flame graph is chosen.
import { Painter } from './widgets/canvas.js';
import { announce, byId, dispatchKey, fill, hideTooltip, make, nameSpan, showTooltip, swatch } from './widgets/dom.js';
import { formatBytes, formatInstant } from './widgets/format.js';
import { chosenStep, heldLevels } from './data/held.js';
import { ownOrigin } from './data/shape.js';

/** @typedef {import('./scene.js').Scene} Scene */

const MEMORY_HEIGHT = 110;
const MEMORY_HEADROOM = 18;
/** The last is for all the functions that have none of their own. */
const BAND_COLORS = ['code-program', 'code-language', 'code-generated', 'disk', 'lock', 'code-unknown'];

/**
 * The innermost of the program's own functions in a node's stack, or else the node's.
 * @param {import('./data/profile.js').Profile} profile
 */
function findChargedFunctions(profile) {
  const { nodes } = profile;
  const least = ownOrigin(profile);
  const own = new Int32Array(nodes.count);
  for (let node = 1; node < nodes.count; node++) {
    own[node] = nodes.depth[node] > 1 && nodes.origin[node] >= least ? nodes.func[node] : own[nodes.parent[node]];
  }
  return own.map((func, node) => func || nodes.func[node]);
}

/**
 * The functions that hold the most over time, and their levels; then those of all others.
 * @param {Scene} scene
 */
function findBands(scene) {
  const { profile } = scene;
  const { held, entries } = profile;
  const charged = scene.keep('charged', [], () => findChargedFunctions(profile));
  /** @type {Map<number, number>} */
  const areas = new Map();
  held.entry.forEach((entry, i) => {
    const func = charged[entries.node[entry]];
    const area = scene.chosenTracks[entries.track[entry]] ? held.bytes[i] * (held.until[i] - held.from[i]) : 0;
    if (area) areas.set(func, (areas.get(func) ?? 0) + area);
  });
  const ranked = [...areas].sort((a, b) => b[1] - a[1]).slice(0, BAND_COLORS.length - 1);
  const funcs = ranked.filter(([, area]) => area > ranked[0][1] / 100).map(([func]) => func);
  const levels = heldLevels(scene, funcs.length + 1, (entry) => {
    const band = funcs.indexOf(charged[entries.node[entry]]);
    return band < 0 ? funcs.length : band;
  });
  const colors = [...BAND_COLORS.slice(0, funcs.length), ...BAND_COLORS.slice(-1)];
  return levels.map((level, band) => ({ level, func: funcs[band], color: colors[band] }))
    .filter(({ level }) => level.some(Boolean));
}

export class MemoryChart {
  /** @param {Scene} scene */
  constructor(scene) {
    this.scene = scene;
    const element = byId('memory-chart');
    this.canvas = /** @type {HTMLCanvasElement} */ (element.firstElementChild);
    this.canvas.onpointerdown = (event) => {
      this.canvas.setPointerCapture(event.pointerId);
      this.choose(this.stepAt(event), 'step');
    };
    this.canvas.onpointermove = (event) => {
      if (event.buttons) this.choose(this.stepAt(event), 'adjust');
      else showTooltip(event, [this.describe(this.stepAt(event))]);
    };
    this.canvas.onpointerleave = hideTooltip;
    const move = (/** @type {number} */ share) => () => {
      this.choose(chosenStep(scene) + share * scene.profile.heldSteps, 'adjust');
      announce(this.describe(chosenStep(scene)));
    };
    element.onkeydown = (event) =>
      dispatchKey(event, { ArrowLeft: move(-0.01), ArrowRight: move(0.01), Home: move(-1), End: move(1) });
    new ResizeObserver(() => this.render()).observe(element);
  }

  /** @param {MouseEvent} event */
  stepAt(event) {
    const { left, width } = this.canvas.getBoundingClientRect();
    return Math.round(Math.min(Math.max((event.clientX - left) / width, 0), 1) * this.scene.profile.heldSteps);
  }

  /** @param {number} step */
  timeOf(step) {
    const { durationNs, heldSteps } = this.scene.profile;
    return Math.min(Math.max(Math.floor(step / heldSteps * durationNs), 1), durationNs);
  }

  /**
   * @param {number} step
   * @param {'step' | 'adjust'} kind
   */
  choose(step, kind) {
    this.scene.update({ view: 'held', moment: this.timeOf(step) }, kind);
  }

  /** @param {number} step */
  describe(step) {
    const { heldTotals, profile: { durationNs, heldSteps } } = this.scene;
    const instant = formatInstant(this.timeOf(step), durationNs / heldSteps, durationNs);
    return `${formatBytes(heldTotals[step])} held at ${instant}`;
  }

  /** @param {ReturnType<typeof findBands>} bands */
  paint(bands) {
    const { heldTotals, profile: { heldSteps }, view } = this.scene;
    const painter = new Painter(this.canvas, MEMORY_HEIGHT);
    const { context, width } = painter;
    const highest = Math.max(...heldTotals, 1);
    const tops = heldTotals.slice();
    painter.box('sunken', 0, 0, width, MEMORY_HEIGHT);
    for (const { level, color } of [...bands].reverse()) {
      context.beginPath();
      context.moveTo(0, MEMORY_HEIGHT);
      tops.forEach((bytes, step) => {
        context.lineTo(step / heldSteps * width, MEMORY_HEIGHT - bytes / highest * (MEMORY_HEIGHT - MEMORY_HEADROOM));
        tops[step] -= level[step];
      });
      context.lineTo(width, MEMORY_HEIGHT);
      context.fillStyle = painter.color(color);
      context.fill();
    }
    painter.box('muted', 0, MEMORY_HEADROOM, width, 1, 0.3);
    painter.text('muted', formatBytes(highest), 4, MEMORY_HEADROOM / 2, width);
    const x = Math.min(chosenStep(this.scene) / heldSteps * width, width - 2);
    if (view.id === 'held') painter.box('accent', x, 0, 2, MEMORY_HEIGHT);
  }

  render() {
    const { scene } = this;
    const { profile, state, view } = scene;
    const isHidden = !scene.views.some(({ id }) => id === 'held') || !view.isBytes;
    byId('memory').hidden = isHidden;
    if (isHidden) return;
    const bands = scene.keep('bands', [scene.heldTotals], () => findBands(scene));
    this.paint(bands);
    const chosen = `${this.describe(chosenStep(scene))}${state.moment ? '' : ', the peak'}. `;
    fill(byId('memory-key'),
      make('span', { id: 'moment' }, `${view.id === 'held' ? chosen : ''}Click to see what was held when.`),
      ...bands.map(({ func, color }) =>
        make('span', '', swatch(color), nameSpan(profile.functions.shown[func] ?? 'others'))));
  }
}
