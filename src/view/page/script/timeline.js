// The timeline's behaviour: drag to choose a range, click a name to keep a thread, click a wait to
// see who ended it.
import { findMoment, listProcesses, measureActivity, rowsOfProcess } from './data/activity.js';
import { Painter, RowCanvas } from './widgets/canvas.js';
import { reasonColor } from './widgets/colors.js';
import { announce, byId, dispatchKey, hasKeyboard, hideTooltip, make, showTooltip, swatch } from './widgets/dom.js';
import { formatTime } from './widgets/format.js';
import { nameOf } from './data/profile.js';
import { NO_FILTERS, NO_SELECTION, rangeOf } from './state.js';
import {
  AXIS_HEIGHT, CARET_WIDTH, CHART_HEIGHT, Scale, TRACK_HEIGHT,
  drawAxis, drawChart, drawRow, drawSelection,
} from './timeline_drawing.js';
import { describeWaker } from './data/waits.js';

/**
 * @typedef {import('./data/activity.js').Row} Row
 * @typedef {import('./data/activity.js').Span} Span
 */

const LEAST_DRAG = 4;
const MOST_OPEN_THREADS = 16; // More would push the other processes out of sight.
// The rows get this part of the window's height, beyond what the rest of the page needs.
const USUAL_SHARE = 0.3;
const HEIGHT_OF_THE_REST = 420;

export class Timeline {
  /** @param {import('./scene.js').Scene} scene */
  constructor(scene) {
    this.scene = scene;
    this.chart = /** @type {HTMLCanvasElement} */ (byId('overview').firstElementChild);
    this.list = new RowCanvas(byId('tracks'), TRACK_HEIGHT);
    /** @type {Row[]} */
    this.rows = [];
    /** @type {Set<number>} Processes whose threads are folded away. */
    this.closed = new Set();
    /** @type {?Span} While the pointer drags. */
    this.dragged = null;
    this.cursor = -1;
    this.order = /** @type {HTMLSelectElement} */ (byId('order'));
    this.order.onchange = () => scene.update({ order: this.order.value });

    const { element, canvas } = this.list;
    element.onscroll = () => this.draw();
    element.onkeydown = (event) => this.press(event);
    element.onfocus = () => hasKeyboard(element) && this.moveTo(Math.ceil(element.scrollTop / TRACK_HEIGHT));
    element.onblur = () => this.moveTo(-1);
    canvas.onmousemove = (event) => this.hover(event);
    canvas.onmouseleave = hideTooltip;
    canvas.onpointerdown = (event) => this.drag(event, canvas, this.scale, () => this.click(event));
    this.chart.onpointerdown = (event) => this.drag(event, this.chart,
      event.offsetY < CHART_HEIGHT + AXIS_HEIGHT ? this.wholeScale : this.scale, () => this.setRange(null));
    new ResizeObserver(() => this.draw()).observe(element);
  }

  get wholeScale() {
    return new Scale(this.list.element.clientWidth, [0, this.scene.profile.durationNs]);
  }

  get scale() {
    return new Scale(this.list.element.clientWidth, rangeOf(this.scene.state) ?? this.wholeScale.span);
  }

  render() {
    const { profile, state, drawn } = this.scene;
    this.order.value = state.order;
    byId('timeline').hidden = !profile.durationNs || !profile.moments.entry.length;
    if (byId('timeline').hidden) return;
    const processes = this.scene.keep('processes', [state.from, state.to, state.order, drawn],
      () => listProcesses(this.scene, this.scale.span));
    this.order.hidden = processes.length < 2;
    this.scene.keep('closedAtFirst', [], () => {
      const crowded = processes.filter(({ tracks }) => processes.length > 1 && tracks.length > MOST_OPEN_THREADS);
      this.closed = new Set(crowded.map(({ process }) => process));
    });
    this.rows = this.scene.keep('rows', [processes, state.idle, [...this.closed].join()], () =>
      processes.flatMap((group) => {
        const rows = rowsOfProcess(profile, group, state);
        return rows[0].kind === 'group' && this.closed.has(group.process) ? [rows[0]] : rows;
      }));
    this.list.setRowCount(this.rows.length);
    // It never shrinks by itself, or all below it would jump with each drag.
    const room = USUAL_SHARE * (innerHeight - HEIGHT_OF_THE_REST);
    const height = TRACK_HEIGHT * Math.min(this.rows.length, Math.max(Math.ceil(room / TRACK_HEIGHT), 3));
    if (height > this.list.element.clientHeight) this.list.element.style.height = `${height}px`;
    this.draw();
  }

  draw() {
    if (byId('timeline').hidden) return;
    const { scene, scale, wholeScale } = this;
    const range = rangeOf(scene.state);
    const above = new Painter(this.chart, CHART_HEIGHT + (range ? 2 : 1) * AXIS_HEIGHT);
    const marked = this.dragged ?? range;
    drawChart(above, scene, wholeScale);
    if (marked) drawSelection(above, wholeScale, marked, CHART_HEIGHT);
    drawAxis(above, wholeScale, CHART_HEIGHT);
    if (range) {
      above.box('selected', scale.left, CHART_HEIGHT + AXIS_HEIGHT + 1, scale.width, AXIS_HEIGHT - 1);
      drawAxis(above, scale, CHART_HEIGHT + AXIS_HEIGHT);
    }

    const { painter, first, end } = this.list.begin();
    /** @type {Map<Row, Float64Array[]>} */
    const earlier = scene.keep('levels', [this.rows, scale.width], () => new Map());
    const inSight = this.rows.slice(first, end);
    for (const row of earlier.keys()) if (!inSight.includes(row)) earlier.delete(row);
    inSight.forEach((row, i) => {
      const levels = earlier.get(row)
        ?? measureActivity(scene, row.tracks, scale.span, scale.width);
      earlier.set(row, levels);
      const top = this.list.topOf(first + i);
      drawRow(painter, scene, scale, row, { top, levels, isOpen: !this.closed.has(row.process) });
      if (first + i === this.cursor) painter.outline('accent', 0, top, painter.width, TRACK_HEIGHT);
    });
    if (this.dragged) drawSelection(painter, scale, this.dragged, painter.height);
  }

  /** @param {?Span} span */
  setRange(span) {
    const { durationNs, tickNs } = this.scene.profile;
    const length = span ? Math.round(Math.max(span[1] - span[0], 10 * tickNs)) : durationNs;
    const from = Math.max(Math.min(Math.round(span?.[0] ?? 0), durationNs - length), 0);
    this.scene.update(length < durationNs ? { from, to: from + length } : { from: 0, to: 0 });
  }

  /**
   * Moves each end of the range by a part of its length.
   * @param {number} startBy
   * @param {number} endBy
   */
  shiftRange(startBy, endBy) {
    const [from, to] = this.scale.span;
    this.setRange([from + startBy * (to - from), to + endBy * (to - from)]);
  }

  /**
   * @param {PointerEvent} down
   * @param {HTMLCanvasElement} canvas
   * @param {Scale} scale
   * @param {() => void} click For a press that does not move.
   */
  drag(down, canvas, scale, click) {
    if (down.button) return;
    const { left } = canvas.getBoundingClientRect();
    canvas.setPointerCapture(down.pointerId);
    canvas.onpointermove = (move) => {
      if (!this.dragged && Math.abs(move.clientX - down.clientX) < LEAST_DRAG) return;
      const times = [down, move].map(({ clientX }) => scale.timeAt(clientX - left));
      if (!this.dragged && times[0] === times[1]) return;
      this.dragged = [Math.min(...times), Math.max(...times)];
      showTooltip(move, [formatTime(this.dragged[1] - this.dragged[0])]);
      this.draw();
    };
    canvas.onpointerup = canvas.onpointercancel = ({ type }) => {
      const { dragged } = this;
      this.dragged = canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = null;
      if (type === 'pointercancel') this.draw();
      else if (dragged) this.setRange(dragged);
      else click();
    };
  }

  /**
   * What the pointer is over. `moment` is -1 over a name or a gap.
   * @param {MouseEvent} event
   */
  locate(event) {
    const { scale } = this;
    const { x, row: position } = this.list.locate(event);
    const row = /** @type {Row | undefined} */ (this.rows[position]);
    const isName = x < scale.left;
    const moment = !row || isName ? -1
      : findMoment(this.scene, row.tracks, [scale.timeAt(x - 1), scale.timeAt(x + 1)]);
    return { row, moment, isName, isCaret: x < CARET_WIDTH && row?.kind === 'group' };
  }

  /** @param {Row} row */
  describeRow({ kind, process, name, note }) {
    const { pid, commandLine } = this.scene.profile.processes[process];
    const title = kind === 'thread' ? `${name}, thread ${note}` : `${name || note}, process ${pid}`;
    return [make('b', '', title), make('div', '', commandLine)];
  }

  /** @param {number} moment */
  describeMoment(moment) {
    const { profile, owners, shape } = this.scene;
    const { entries, moments } = profile;
    const entry = moments.entry[moment];
    const reason = entries.reason[entry];
    const node = entries.node[entry];
    const thread = profile.tracks[entries.track[entry]];
    if (!reason) return [make('b', '', nameOf(profile, shape.holder[node])), make('div', 'muted', thread.name)];
    const length = formatTime(moments.period[moment]) + (moments.summed[moment] ? ' of short waits' : '');
    return [
      make('b', '', swatch(reasonColor(profile, reason)), `${profile.reasons[reason]}, ${length}`),
      make('div', '', `${thread.name} in ${nameOf(profile, owners.own[node])}`),
      make('div', '', `for ${describeWaker(this.scene, entry)}`),
    ];
  }

  /** @param {MouseEvent} event */
  hover(event) {
    if (this.dragged) return;
    const { row, moment, isName } = this.locate(event);
    this.list.canvas.style.cursor = isName ? 'pointer' : 'crosshair';
    if (moment >= 0) showTooltip(event, this.describeMoment(moment));
    else if (row && isName) showTooltip(event, this.describeRow(row));
    else hideTooltip();
  }

  /** @param {MouseEvent} event */
  click(event) {
    const { row, moment, isName, isCaret } = this.locate(event);
    if (!row) return;
    if (isCaret) this.setOpen(row, this.closed.has(row.process));
    else if (isName) this.choose(row);
    if (moment < 0) return;
    const { moments, entries, nodes } = this.scene.profile;
    const entry = moments.entry[moment];
    const chosen = entries.reason[entry] ? { wait: entry + 1 }
      : { func: nodes.func[this.scene.shape.holder[entries.node[entry]]] };
    this.scene.update({ ...NO_SELECTION, ...chosen });
  }

  /**
   * @param {Row} row
   * @param {boolean} open
   */
  setOpen(row, open) {
    this.closed[open ? 'delete' : 'add'](row.process);
    this.render();
  }

  /**
   * Keeps only a row's threads, or all again.
   * @param {Row} row
   */
  choose({ kind, process, tracks: [track] }) {
    const { state, update } = this.scene;
    if (kind === 'idle') update({ idle: true });
    else if (kind === 'thread') update({ answer: 0, process: 0, track: state.track === track ? 0 : track });
    else update({ ...NO_SELECTION, answer: 0, track: 0, process: state.process === process ? 0 : process });
  }

  /**
   * Brings the row of a process into view.
   * @param {number} wanted
   */
  reveal(wanted) {
    const find = () => this.rows.findIndex(({ process }) => process === wanted);
    if (find() < 0) this.scene.update(NO_FILTERS, 'adjust');
    this.moveTo(find());
  }

  /** Brings the first thread that the filters keep into view. */
  revealChosen() {
    const { chosenTracks } = this.scene;
    const isKept = (/** @type {Row} */ { tracks }) => tracks.length > 0 && tracks.every((track) => chosenTracks[track]);
    this.list.element.scrollTop = TRACK_HEIGHT * this.rows.findIndex(isKept);
  }

  /** @param {number} position */
  moveTo(position) {
    this.cursor = position;
    const row = this.rows[position];
    if (row) {
      this.list.reveal(position);
      announce(`${row.name} ${row.note}`);
    }
    this.draw();
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const row = this.rows[this.cursor];
    dispatchKey(event, {
      ArrowUp: () => this.moveTo(Math.max(this.cursor - 1, 0)),
      ArrowDown: () => this.moveTo(Math.min(this.cursor + 1, this.rows.length - 1)),
      ArrowLeft: () => row && this.setOpen(row, false),
      ArrowRight: () => row && this.setOpen(row, true),
      Enter: () => row && this.choose(row),
    });
  }
}
