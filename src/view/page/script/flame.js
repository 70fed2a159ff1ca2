// The flame graph: the root is at the top, and a frame is as wide as its weight.
import { RowCanvas } from './widgets/canvas.js';
import { colorOf, reasonColor } from './widgets/colors.js';
import { formatChange, formatMargin, judge } from './data/diff.js';
import { announce, byId, dispatchKey, hasKeyboard, hideTooltip, make, showTooltip, swatch } from './widgets/dom.js';
import { formatShare, plural } from './widgets/format.js';
import { homeOf } from './data/profile.js';
import { ownOrigin } from './data/shape.js';
import { NO_SELECTION, NO_ZOOM } from './state.js';

/**
 * @typedef {import('./data/frames.js').Frame} Frame
 * @typedef {import('./widgets/canvas.js').Painter} Painter
 * @typedef {{frame: Frame, x: number, width: number, isRest?: boolean}} Box
 *   A rest stands for all the children, from its frame on, that are too narrow to draw.
 */

const FRAME_HEIGHT = 19;
const NARROWEST_FRAME = 0.6;
const CALLERS_IN_SIGHT = 4;
const TRUNK_STEP = 0.88; // Each call of a trunk has this much of its caller,
const TRUNK_SHARE = 0.6; // and this much of the whole.
const LEAST_FOLD = 4;
const LEGIBLE_SHARE = 0.08; // Of the graph's width.

/**
 * Sets neighbours of one colour apart, the same way each time.
 * @param {string} name
 */
function shadeOf(name) {
  let hash = 0;
  for (let i = 0; i < Math.min(name.length, 24); i++) hash = (hash * 31 + name.charCodeAt(i)) % 1009;
  return 0.78 + 0.22 * (hash % 8) / 7;
}

/**
 * Rows that show as one. Many stacks start with a long trunk that all samples share, which would
 * push the first branches out of sight.
 */
class Fold {
  /**
   * @param {?Frame} top The frame whose trunk is folded, but for both of its ends and for the last
   *   of the program's own functions.
   * @param {number} own The origin of those.
   */
  constructor(top, own = 0) {
    const start = (top?.depth ?? 0) + 2;
    let [bottom, lastOwn] = [top, 0];
    while (top && bottom?.children.length
      && bottom.children[0].weight >= Math.max(TRUNK_STEP * bottom.weight, TRUNK_SHARE * top.weight)) {
      bottom = bottom.children[0];
      if (top.tree.profile.functions.origin[bottom.func] >= own) lastOwn = bottom.depth;
    }
    const end = (bottom?.depth ?? 0) - 1;
    const split = Math.min(Math.max(lastOwn, start - 1), end);
    const [first, count] = split - start >= end - split - 1 ? [start, split - start] : [split + 1, end - split - 1];
    this.first = count >= LEAST_FOLD ? first : Infinity;
    this.count = count >= LEAST_FOLD ? count : 1;
  }

  /** @param {number} depth */
  hides(depth) {
    return depth >= this.first && depth < this.first + this.count;
  }

  /** @param {number} depth */
  rowOf(depth) {
    return depth < this.first ? depth : Math.max(depth - this.count + 1, this.first);
  }
}

export class FlameGraph {
  /** @param {import('./scene.js').Scene} scene */
  constructor(scene) {
    this.scene = scene;
    this.rows = new RowCanvas(byId('flame'), FRAME_HEIGHT);
    /** @type {Box[]} Those in sight. */
    this.boxes = [];
    /** @type {?Frame} */
    this.zoomed = null;
    /** @type {?Frame} Where the keyboard is. */
    this.cursor = null;
    /** @type {?Frame} */
    this.hovered = null;
    this.fold = new Fold(null);

    const { element, canvas } = this.rows;
    element.onscroll = element.onfocus = element.onblur = () => this.draw();
    element.onkeydown = (event) => this.press(event);
    canvas.onmousemove = (event) => this.hover(this.frameAt(event), event);
    canvas.onmouseleave = (event) => this.hover(null, event);
    canvas.onclick = (event) => (this.isOverFold(event) ? this.unfold() : this.zoomTo(this.frameAt(event)));
    new ResizeObserver(() => this.draw()).observe(element);
  }

  render() {
    const { element } = this.rows;
    element.hidden = !this.scene.showsFlames;
    if (element.hidden) return;
    const { zoomed, matches } = this.scene;
    if (zoomed !== this.zoomed) {
      this.zoomed = this.cursor = zoomed;
      this.setFold(zoomed);
      element.scrollTop = zoomed.depth > 2 * CALLERS_IN_SIGHT ? (zoomed.depth - CALLERS_IN_SIGHT) * FRAME_HEIGHT : 0;
    }
    if (matches && this.fold.count > 1) this.setFold(null);
    this.draw();
  }

  /** @param {?Frame} top */
  setFold(top) {
    const { frames, zoomed } = this.scene;
    this.fold = new Fold(top, ownOrigin(this.scene.profile));
    this.rows.setRowCount(this.fold.rowOf(frames.countRows(zoomed.weight * NARROWEST_FRAME / screen.width)));
  }

  unfold() {
    this.setFold(null);
    this.draw();
  }

  /** @param {MouseEvent} event */
  isOverFold(event) {
    return this.rows.locate(event).row === this.fold.first;
  }

  /**
   * @param {Frame} zoomed
   * @param {number} width
   * @param {number} first
   * @param {number} end
   */
  layOut(zoomed, width, first, end) {
    /** @type {Box[]} */
    const boxes = [];
    for (let frame = zoomed.parent; frame && frame.depth >= first; frame = frame.parent) {
      if (frame.depth < end) boxes.push({ frame, x: 0, width });
    }
    const scale = width / zoomed.weight;
    const place = (/** @type {Frame} */ frame, /** @type {number} */ weight, isRest = false) => {
      if (this.fold.rowOf(frame.depth) < first || this.fold.hides(frame.depth)) return;
      boxes.push({ frame, x: (frame.offset - zoomed.offset) * scale, width: weight * scale, isRest });
    };
    const pending = [zoomed];
    for (let frame; (frame = pending.pop());) {
      if (this.fold.rowOf(frame.depth) >= end) continue;
      place(frame, frame.weight);
      for (const child of frame.children) {
        if (child.weight * scale < NARROWEST_FRAME) {
          const last = frame.children[frame.children.length - 1];
          place(child, last.offset + last.weight - child.offset, true);
          break;
        }
        pending.push(child);
      }
    }
    return boxes;
  }

  draw() {
    if (this.rows.element.hidden || !this.zoomed) return;
    const { painter, first, end } = this.rows.begin();
    const { weight } = this.zoomed;
    const boxes = weight ? this.layOut(this.zoomed, painter.width, first, end) : [];
    this.boxes = boxes.filter(({ isRest }) => !isRest);
    for (const { frame, x, width, isRest } of boxes) {
      const y = this.rows.topOf(this.fold.rowOf(frame.depth));
      if (isRest && width > 2) painter.box('code-unknown', x, y, width - 1, FRAME_HEIGHT - 1, 0.45);
    }
    if (!weight) painter.text('muted', 'No samples fit this view and these filters.', 4, 20, painter.width);
    for (const box of this.boxes) this.drawBox(painter, box, this.zoomed);
    if (this.fold.count > 1) {
      const y = this.rows.topOf(this.fold.first);
      painter.box('sunken', 0, y, painter.width - 1, FRAME_HEIGHT - 1);
      painter.text('accent', `⋯ ${plural(this.fold.count, 'more row')}`, 4, y + 9.5, painter.width);
    }
  }

  /**
   * @param {Painter} painter
   * @param {Box} box
   * @param {Frame} zoomed
   */
  drawBox(painter, { frame, x, width }, zoomed) {
    const { profile, matches, state, view, isComparison } = this.scene;
    const name = profile.functions.shown[frame.func];
    const y = this.rows.topOf(this.fold.rowOf(frame.depth));
    const height = FRAME_HEIGHT - 1;
    const left = Math.round(x);
    const inner = Math.max(Math.round(x + width) - left - 1, 0.6);
    const isMatch = matches?.[frame.func];
    const isFaded = !isMatch && (matches !== null || frame.depth < zoomed.depth);
    const opacity = isFaded ? 0.3 : shadeOf(name) * (profile.functions.inlined[frame.func] ? 0.6 : 1);
    if (isMatch) painter.box('match', left, y, inner, height);
    else painter.box(colorOf(this.scene, frame.func, frame.parts, 'total'), left, y, inner, height, opacity);
    if (view.hasWaits && !isComparison && !isFaded) this.drawMix(painter, frame, left, y + height, inner);
    if (inner > 24) {
      const fitted = painter.dropScopes(inner < 8 * name.length ? name.replace(/ \(inlined\)$/, '') : name, inner - 6);
      const taken = painter.text(isFaded ? 'muted' : 'on-color', fitted, left + 4, y + 9.5, inner - 6);
      const figure = this.figureOf(frame);
      if (inner - taken > 20 + 7 * figure.length) {
        painter.text(isFaded ? 'muted' : 'on-color-muted', figure, left + taken + 11, y + 9.5, inner);
      }
    }
    const isMarked = frame === this.hovered || (frame.func > 0 && frame.func === state.func);
    if (isMarked && inner > 3) painter.outline('text', left, y, inner, height);
    if (frame === this.cursor && hasKeyboard(this.rows.element)) painter.outline('accent', left, y, inner, height, 3);
  }

  /**
   * A strip along the bottom of a frame whose time has more than one reason.
   * @param {Painter} painter
   * @param {Frame} frame
   * @param {number} x
   * @param {number} bottom
   * @param {number} width
   */
  drawMix(painter, { parts, weight }, x, bottom, width) {
    if (width < 12 || Math.max(...parts) > 0.95 * weight) return;
    parts.forEach((part, reason) => {
      painter.box(reasonColor(this.scene.profile, reason), x, bottom - 3, width * part / weight, 3);
      x += width * part / weight;
    });
  }

  /** @param {Frame} frame */
  figureOf({ func, weight, parts, depth }) {
    const { isComparison, view, weights } = this.scene;
    if (!isComparison) return depth ? formatShare(weight / weights.whole) : view.format(weight);
    const verdict = judge(this.scene, func, parts, 'total');
    return verdict.real ? formatChange(verdict.change) : '';
  }

  /** @param {Frame} frame */
  describe({ func, weight, parts }) {
    const { profile, view, weights, isComparison } = this.scene;
    const head = [make('b', '', profile.functions.shown[func]), make('div', 'muted', homeOf(profile, func))];
    if (isComparison) {
      const verdict = judge(this.scene, func, parts, 'total');
      const { before, after, change, real } = verdict;
      return [...head, make('div', '', `${formatShare(before)} → ${formatShare(after)}`),
        make('div', '', `${formatChange(change)} ${formatMargin(verdict)} points`, !real && ': noise')];
    }
    const reasons = !view.hasWaits ? [] : parts.map((part, reason) => part > 0 && make('div', '',
      swatch(reasonColor(profile, reason)), `${profile.reasons[reason]} ${view.format(part)}`));
    const share = formatShare(weight / weights.whole);
    return [...head, make('div', '', `${view.format(weight)}, ${share} of all`), ...reasons];
  }

  /** @param {MouseEvent} event */
  frameAt(event) {
    const { x, row } = this.rows.locate(event);
    const hit = this.boxes.find((box) =>
      this.fold.rowOf(box.frame.depth) === row && x >= box.x && x < box.x + box.width);
    return hit?.frame ?? null;
  }

  /**
   * @param {?Frame} frame
   * @param {MouseEvent} event
   */
  hover(frame, event) {
    if (frame) showTooltip(event, this.describe(frame));
    else hideTooltip();
    this.rows.canvas.style.cursor = frame || this.isOverFold(event) ? 'pointer' : '';
    if (frame === this.hovered) return;
    this.hovered = frame;
    this.draw();
  }

  /** @param {?Frame} frame */
  zoomTo(frame) {
    if (!frame) return;
    this.hovered = null;
    const { depth, func, nodes } = frame;
    this.scene.update({ ...NO_SELECTION, func, depth, zoom: depth ? nodes[0] : 0 });
  }

  /** @param {Frame | null | undefined} frame */
  moveTo(frame) {
    if (!frame) return;
    this.cursor = this.hovered = frame;
    if (this.fold.hides(frame.depth)) this.setFold(null);
    this.rows.reveal(this.fold.rowOf(frame.depth), 1);
    this.scene.update({ ...NO_SELECTION, func: frame.func }, 'adjust');
    announce(`${this.scene.profile.functions.shown[frame.func]} ${this.figureOf(frame)}`);
  }

  /**
   * Brings a function's heaviest frame into view, and zooms as far as it takes to read it.
   * @param {number} func
   */
  reveal(func) {
    const { scene } = this;
    if (!scene.frames.findFunction(func)) {
      scene.update({ ...NO_ZOOM, inlined: true, runtime: true, mine: false }, 'adjust');
    }
    const frame = scene.frames.findFunction(func);
    if (!frame) return;
    let top = frame;
    while (top.parent && LEGIBLE_SHARE * top.parent.weight <= frame.weight) top = top.parent;
    scene.update({ depth: top.depth, zoom: top.depth ? top.nodes[0] : 0 }, 'adjust');
    this.moveTo(frame);
    this.draw();
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { cursor, zoomed } = this;
    if (!cursor || !zoomed) return;
    const row = this.boxes.map(({ frame }) => frame).filter(({ depth }) => depth === cursor.depth)
      .sort((a, b) => a.offset - b.offset);
    const below = (/** @type {Frame} */ frame) =>
      (frame.depth < zoomed.depth ? zoomed : frame.children[0]);
    dispatchKey(event, {
      ArrowUp: () => this.moveTo(cursor.parent),
      ArrowDown: () => this.moveTo(below(cursor)),
      ArrowLeft: () => this.moveTo(row[row.indexOf(cursor) - 1]),
      ArrowRight: () => this.moveTo(row[row.indexOf(cursor) + 1]),
      Home: () => this.moveTo(this.scene.frames.root),
      End: () => {
        let frame = cursor;
        while (below(frame)) frame = below(frame);
        this.moveTo(frame);
      },
      Enter: () => this.zoomTo(cursor),
    });
  }
}
