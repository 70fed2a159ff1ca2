// Drawing on a canvas, sharply and in the colours of page.css.

const TELLING_NAME = 12; // Letters.

/** Starts a fresh picture that is as wide as the canvas's parent. */
export class Painter {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {number} height
   */
  constructor(canvas, height) {
    this.width = /** @type {HTMLElement} */ (canvas.parentElement).clientWidth;
    this.height = height;
    canvas.width = Math.round(this.width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    canvas.style.width = `${this.width}px`;
    canvas.style.height = `${height}px`;
    this.style = getComputedStyle(canvas);
    /** @type {Record<string, string>} */
    this.colors = {};
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
    this.context.scale(devicePixelRatio, devicePixelRatio);
    this.context.textBaseline = 'middle';
    this.setFont('12px');
  }

  /** @param {string} weightAndSize */
  setFont(weightAndSize) {
    this.context.font = `${weightAndSize} ${this.style.fontFamily}`;
  }

  /** @param {string} name */
  color(name) {
    return this.colors[name] ??= this.style.getPropertyValue(`--${name}`);
  }

  /**
   * @param {string} color
   * @param {number} x
   * @param {number} y
   * @param {number} width
   * @param {number} height
   */
  box(color, x, y, width, height, opacity = 1) {
    this.context.globalAlpha = opacity;
    this.context.fillStyle = this.color(color);
    this.context.fillRect(x, y, width, height);
    this.context.globalAlpha = 1;
  }

  /**
   * @param {string} color
   * @param {number} x
   * @param {number} y
   * @param {number} width
   * @param {number} height
   */
  outline(color, x, y, width, height, line = 1.5) {
    this.context.strokeStyle = this.color(color);
    this.context.lineWidth = line;
    this.context.strokeRect(x + line / 2, y + line / 2, width - line, height - line);
  }

  /**
   * Drops the outer scopes of a name until it fits, as the last one says the most.
   * @param {string} name
   * @param {number} room
   */
  dropScopes(name, room) {
    // In a whole name the last scope may be a template argument's, and ".part.0" is none.
    const scopes = /<[^…]/.test(name) ? [name] : name.split(/(?=\+0x)|(?<=::|[\w)]\.(?=[A-Za-z_]\w{4}(?!.*\.\d+$)))/);
    let shown = name;
    while (scopes.length > 1 && (shown.length > room / 3 || this.context.measureText(shown).width > room)) {
      scopes.shift();
      shown = `…${scopes.join('')}`;
    }
    if (shown === name) return name;
    if (this.context.measureText(shown).width > room) return scopes[0];
    // A method such as "run" says too little, so it gets as much of its class as fits.
    for (let start = name.length - shown.length; scopes.join('').length < TELLING_NAME; start--) {
      if (start < 1 || this.context.measureText(`…${name.slice(start)}`).width > room) break;
      if (name.length - start > scopes.join('').length + 4) shown = `…${name.slice(start)}`;
    }
    return shown;
  }

  /**
   * Draws as much of a text as fits, and returns the width that it took.
   * @param {string} color
   * @param {string} text
   * @param {number} x
   * @param {number} y Of its middle.
   * @param {number} room
   */
  text(color, text, x, y, room) {
    let shown = text.slice(0, Math.max(room / 3, 0));
    let { width } = this.context.measureText(shown);
    for (let length = shown.length; width > room || (shown !== text && !shown.endsWith('…'));) {
      length = Math.min(length - 1, Math.ceil(length * room / width));
      if (!(length >= 2)) return 0;
      shown = `${text.slice(0, length)}…`;
      ({ width } = this.context.measureText(shown));
    }
    this.context.fillStyle = this.color(color);
    this.context.fillText(shown, x, y);
    return width;
  }
}

/**
 * A canvas that stays in place while its parent scrolls over rows, so that only those in sight are
 * drawn. The parent holds the canvas and then an empty element.
 */
export class RowCanvas {
  /**
   * @param {HTMLElement} element
   * @param {number} rowHeight
   */
  constructor(element, rowHeight) {
    this.element = element;
    this.rowHeight = rowHeight;
    this.canvas = /** @type {HTMLCanvasElement} */ (element.firstElementChild);
  }

  /** @param {number} count */
  setRowCount(count) {
    const spacer = /** @type {HTMLElement} */ (this.element.lastElementChild);
    spacer.style.height = `${count * this.rowHeight}px`;
  }

  /** Gives a painter, and the rows in sight from `first` up to `end`. */
  begin() {
    const { clientHeight, scrollTop } = this.element;
    this.canvas.style.marginBottom = `${-clientHeight}px`;
    return {
      painter: new Painter(this.canvas, clientHeight),
      first: Math.max(Math.floor(scrollTop / this.rowHeight), 0),
      end: Math.ceil((scrollTop + clientHeight) / this.rowHeight),
    };
  }

  /** @param {number} row */
  topOf(row) {
    return Math.round(row * this.rowHeight - this.element.scrollTop);
  }

  /** @param {MouseEvent} event */
  locate(event) {
    const { left, top } = this.canvas.getBoundingClientRect();
    const y = event.clientY - top + this.element.scrollTop;
    return { x: event.clientX - left, row: Math.floor(y / this.rowHeight) };
  }

  /**
   * Scrolls as little as it takes to show a row, and some below it.
   * @param {number} row
   */
  reveal(row, below = 0) {
    const { clientHeight, scrollTop } = this.element;
    const least = (row + 1 + below) * this.rowHeight - clientHeight;
    this.element.scrollTop = Math.min(Math.max(scrollTop, least), row * this.rowHeight);
  }
}
