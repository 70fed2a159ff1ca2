// Reads the blocks of data that page.c puts into the page.
import { byId } from '../widgets/dom.js';

/**
 * @param {string} name
 * @returns {Promise<Uint8Array>}
 */
export async function readBlock(name) {
  const block = /** @type {HTMLScriptElement} */ (byId(`${name}-block`));
  if (block.type !== 'application/gzip') return new TextEncoder().encode(block.text);
  const text = atob(block.text);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream('gzip'));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** Takes the columns of column.h in the order in which they were put. */
export class ColumnReader {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
  }

  next() {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = this.bytes[this.at++];
      value += (byte & 127) * scale;
      if (!(byte & 128)) return value;
    }
  }

  numbers() {
    const values = new Float64Array(this.next());
    for (let i = 0; i < values.length; i++) values[i] = this.next();
    return values;
  }

  ids() {
    const values = new Int32Array(this.next());
    for (let i = 0; i < values.length; i++) values[i] = this.next();
    return values;
  }

  /** A column that holds the steps between its values. */
  steps() {
    const values = this.ids();
    for (let i = 0, last = 0; i < values.length; i++) {
      last += values[i] & 1 ? ~(values[i] >>> 1) : values[i] >>> 1;
      values[i] = last;
    }
    return values;
  }
}
