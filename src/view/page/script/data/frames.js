// The frames of a flame graph. A frame's children are worked out when they are first drawn, so an
// inverted graph of deep stacks costs no more than what fits the screen.
import { partsOver } from './weights.js';

/** The calls to one function by one path. */
export class Frame {
  /**
   * @param {FrameTree} tree
   * @param {?Frame} parent
   * @param {number} func
   */
  constructor(tree, parent, func) {
    this.tree = tree;
    this.parent = parent;
    this.func = func;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.weight = 0;
    /** The weight to its left, in the whole graph. */
    this.offset = 0;
    /** @type {number[]} The nodes that have its weight: its own, or if inverted its leaves. */
    this.nodes = [];
    /** @type {number[]} If inverted: for each leaf, the next caller. */
    this.callers = [];
    /** @type {?Frame[]} */
    this.knownChildren = null;
    /** @type {?number[]} */
    this.knownParts = null;
  }

  /** @returns {Frame[]} The heaviest first. */
  get children() {
    return this.knownChildren ??= this.tree.split(this);
  }

  get parts() {
    return this.knownParts ??= partsOver(this.tree.weights, this.tree.measure, this.nodes);
  }
}

export class FrameTree {
  /**
   * @param {import('./profile.js').Profile} profile
   * @param {import('./shape.js').Shape} shape
   * @param {import('./weights.js').Weights} weights
   * @param {boolean} inverted
   */
  constructor(profile, shape, weights, inverted) {
    this.shape = shape;
    this.profile = profile;
    this.weights = weights;
    this.inverted = inverted;
    /** @type {'self' | 'total'} */
    this.measure = inverted ? 'self' : 'total';
    this.root = new Frame(this, null, 0);
    this.root.weight = weights.whole;
    if (inverted) weights.main.self.forEach((self, node) => self && this.root.nodes.push(node));
    else this.root.nodes.push(0);
    this.root.callers = this.root.nodes.map((node) => shape.holder[node]);
  }

  /** @param {Frame} frame */
  split(frame) {
    const { func, end } = this.profile.nodes;
    const { hidden, above } = this.shape;
    const weights = this.weights.main[this.measure];
    /** @type {Map<number, Frame>} */
    const byFunction = new Map();
    const add = (/** @type {number} */ call, /** @type {number} */ node) => {
      let child = byFunction.get(func[call]);
      if (!child) byFunction.set(func[call], child = new Frame(this, frame, func[call]));
      child.weight += weights[node];
      child.nodes.push(node);
      return child;
    };
    if (this.inverted) {
      frame.callers.forEach((call, i) => call && add(call, frame.nodes[i]).callers.push(above[call]));
      frame.callers = [];
    } else {
      for (const node of frame.nodes) {
        for (let call = node + 1; call < end[node]; call = hidden[call] && weights[call] ? call + 1 : end[call]) {
          if (weights[call] && !hidden[call]) add(call, call);
        }
      }
    }
    const children = [...byFunction.values()].sort((a, b) => b.weight - a.weight);
    children.reduce((offset, child) => (child.offset = offset) + child.weight, frame.offset);
    return children;
  }

  /**
   * The frame of a node in some row, or the nearest above it that the filters have left.
   * @param {number} node
   * @param {number} depth
   */
  find(node, depth) {
    const { hidden, above, holder } = this.shape;
    const stack = [];
    const leaf = this.inverted ? holder[node] : hidden[node] ? above[node] : node;
    for (let call = leaf; call; call = above[call]) stack.push(call);
    let frame = this.root;
    for (const call of (this.inverted ? stack : stack.reverse()).slice(0, depth)) {
      const child = frame.children.find(({ func }) => func === this.profile.nodes.func[call]);
      if (!child) break;
      frame = child;
    }
    return frame;
  }

  /**
   * The frame of a function's heaviest call; null if it has none that is shown.
   * @param {number} wanted
   */
  findFunction(wanted) {
    const { func, parent, count } = this.profile.nodes;
    const { hidden, holder } = this.shape;
    const weights = this.weights.main[this.measure];
    const isUnder = new Uint8Array(count);
    let best = 0;
    for (let node = 1; node < count; node++) {
      const isCall = func[node] === wanted && (!hidden[node] || (this.inverted && holder[node] === node));
      isUnder[node] = +isCall | (this.inverted ? isUnder[parent[node]] : 0);
      if (isUnder[node] && weights[node] > (best && weights[best])) best = node;
    }
    /** @type {?Frame} */
    let found = null;
    for (let frame = /** @type {?Frame} */ (this.find(best, count)); frame; frame = frame.parent) {
      if (frame.func === wanted) found = frame;
    }
    return found;
  }

  /**
   * At least as many rows as have a frame of that weight.
   * @param {number} least
   */
  countRows(least) {
    const { total } = this.weights.main;
    const { depth } = this.shape;
    // A frame may join many light nodes.
    const leastOfNode = this.inverted ? 0 : least / 16;
    let deepest = 0;
    for (let node = 0; node < total.length; node++) {
      if (total[node] > leastOfNode && depth[node] > deepest) deepest = depth[node];
    }
    return deepest + (this.inverted ? 2 : 1);
  }

  /**
   * For each node, whether the stacks that end in it pass through a frame.
   * @param {Frame} frame
   */
  markStacks(frame) {
    const { end, count } = this.profile.nodes;
    const marks = new Uint8Array(count);
    for (const node of frame.nodes) marks.fill(1, node, this.inverted ? node + 1 : end[node]);
    return marks;
  }
}
