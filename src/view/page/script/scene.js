// All that follows from the profile and the state. What is costly is kept until its inputs change.
import { judge, weighComparison } from './data/diff.js';
import { FrameTree } from './data/frames.js';
import { billFunctions, matchFunctions, weighFunctions } from './data/functions.js';
import { chosenStep, heldAt, heldLevels } from './data/held.js';
import { passLabels } from './labels.js';
import { findPlumbing, shapeTree } from './data/shape.js';
import { rangeOf } from './state.js';
import { chooseView, listViews } from './data/views.js';
import { findHolders, findObjects, findOwners, groupWaits } from './data/waits.js';
import { chooseTracks, selectPeriods, weigh } from './data/weights.js';

export class Scene {
  /**
   * @param {import('./data/profile.js').Profile} profile
   * @param {import('./state.js').State} state
   * @param {import('./state.js').Update} update
   */
  constructor(profile, state, update) {
    this.profile = profile;
    this.state = state;
    this.update = update;
    this.views = listViews(profile);
    this.usualView = chooseView(profile, this.views);
    /** @type {Map<string, {inputs: unknown[], value: unknown}>} */
    this.kept = new Map();
  }

  /**
   * @template T
   * @param {string} name
   * @param {unknown[]} inputs
   * @param {() => T} compute
   */
  keep(name, inputs, compute) {
    let kept = this.kept.get(name);
    if (!kept || kept.inputs.some((input, i) => input !== inputs[i])) {
      kept = { inputs, value: compute() };
      this.kept.set(name, kept);
    }
    return /** @type {T} */ (kept.value);
  }

  /** Of two recordings, or of some requests with the others. */
  get isComparison() {
    return this.profile.isComparison || (this.state.compare && this.state.longest > 0);
  }

  get tabs() {
    const hasWaits = !this.isComparison && this.views.some((view) => view.hasWaits);
    return ['flame', 'inverted', 'functions', ...(hasWaits ? ['waits', 'wakers'] : [])];
  }

  get view() {
    return this.views.find(({ id }) => id === this.state.view) ?? this.usualView;
  }

  get tab() {
    return this.tabs.includes(this.state.tab) ? this.state.tab : this.tabs[0];
  }

  get showsFlames() {
    return this.tab === 'flame' || this.tab === 'inverted';
  }

  get showsWaits() {
    return this.tab === 'waits' || this.tab === 'wakers';
  }

  /** Beyond the threads of a sentence, of which that sentence is still true. */
  get isFiltered() {
    const { state } = this;
    return Boolean(rangeOf(state) || state.process || state.track || state.labels || state.longest);
  }

  /** Whether the filters leave out any thread. */
  get choosesThreads() {
    const { chosenTracks, profile, state } = this;
    return state.track > 0 || state.process > 0
      || (state.answer > 0 && profile.sampledTracks.some((track) => !chosenTracks[track]));
  }

  /** The one on show, if there is any. */
  get histogram() {
    const { histograms } = this.profile;
    return histograms.find(({ name }) => (name || 'requests') === this.state.histogram) ?? histograms.at(0);
  }

  /** For each moment, the histogram's bin that it lies in. */
  get bins() {
    const { histogram, profile: { histograms, moments } } = this;
    return histogram ? moments.bins[histograms.indexOf(histogram)]
      : this.keep('noBins', [], () => new Int32Array(moments.entry.length));
  }

  /** For each track, whether the filters keep it. */
  get chosenTracks() {
    return this.keep('chosenTracks', [this.state.process, this.state.track, this.state.answer],
      () => chooseTracks(this.profile, this.state));
  }

  /** For each entry, whether its labels pass. */
  get passes() {
    return this.keep('passes', [this.state.labels], () => passLabels(this.profile, this.state.labels));
  }

  /** For each entry, whether the timeline draws it. */
  get drawn() {
    const { passes, view: { inTimeline }, profile: { entries } } = this;
    return this.keep('drawn', [passes, inTimeline.join(), this.bins, this.state.shortest, this.state.longest],
      () => passes.map((isIn, entry) => isIn & +inTimeline[entries.event[entry]]));
  }

  get periods() {
    const { from, to, idle, shortest, longest } = this.state;
    return this.keep('periods', [from, to, idle, shortest, longest, this.bins, this.chosenTracks, this.passes],
      () => selectPeriods(this));
  }

  /**
   * For each step of the recording, the bytes that are held.
   * @returns {Float64Array}
   */
  get heldTotals() {
    return this.keep('heldTotals', [this.chosenTracks, this.passes], () => heldLevels(this, 1, () => 0)[0]);
  }

  /**
   * For each entry, what the view's scales apply to.
   * @returns {Float64Array}
   */
  get viewPeriods() {
    if (this.view.id !== 'held') return this.periods;
    return this.keep('held', [this.heldTotals, this.state.moment], () => heldAt(this, chosenStep(this)));
  }

  get plumbing() {
    return this.keep('plumbing', [], () => findPlumbing(this.profile));
  }

  get shape() {
    const { inlined, runtime, mine } = this.state;
    return this.keep('shape', [inlined, runtime, mine], () => shapeTree(this.profile, this.state, this.plumbing));
  }

  get weights() {
    const { profile, state, view, viewPeriods: periods } = this;
    return this.keep('weights', [periods, view, state.kernel, this.isComparison], () =>
      (this.isComparison ? weighComparison(this) : weigh(profile, state, view, periods)));
  }

  get byFunction() {
    return this.keep('byFunction', [this.weights, this.shape],
      () => weighFunctions(this.profile, this.shape, this.weights.main));
  }

  /** For each function, its running time as the summary counts it. */
  get billed() {
    return this.keep('billed', [this.weights, this.shape],
      () => billFunctions(this.profile, this.shape, this.weights.parts[0]));
  }

  /** The weights' parts, for each function. */
  get partsByFunction() {
    return this.keep('partsByFunction', [this.weights, this.shape], () =>
      Array.from(this.weights.parts, (layer) => layer && weighFunctions(this.profile, this.shape, layer)));
  }

  /**
   * @param {number} func
   * @param {'self' | 'total'} measure
   */
  partsOf(func, measure) {
    return this.partsByFunction.map((layer) => (layer ? layer[measure][func] : 0));
  }

  /**
   * @param {number} func
   * @param {'self' | 'total'} measure
   * @returns {import('./data/diff.js').Verdict}
   */
  verdictOf(func, measure) {
    return judge(this, func, this.partsOf(func, measure), measure);
  }

  get frames() {
    const inverted = this.tab === 'inverted';
    return this.keep('frames', [this.weights, this.shape, inverted],
      () => new FrameTree(this.profile, this.shape, this.weights, inverted));
  }

  get zoomed() {
    const { zoom, depth } = this.state;
    return this.keep('zoomed', [this.frames, zoom, depth], () => this.frames.find(zoom, depth));
  }

  /** For each function; null without a search. */
  get matches() {
    const { search } = this.state;
    return this.keep('matches', [search], () => (search ? matchFunctions(this.profile, search) : null));
  }

  /** For each entry, whatever the view. */
  get waitingNs() {
    const { reason } = this.profile.entries;
    return this.keep('waitingNs', [this.periods],
      () => this.periods.map((period, entry) => (reason[entry] ? period : 0)));
  }

  /** For each entry, what it waited on: a position in `labelTexts`. */
  get objects() {
    return this.keep('objects', [], () => findObjects(this.profile));
  }

  get holders() {
    return this.keep('holders', [], () => findHolders(this.profile));
  }

  get owners() {
    return this.keep('owners', [], () => findOwners(this.profile));
  }

  /** @returns {import('./data/waits.js').WaitGroup[]} */
  get waits() {
    return this.keep('waits', [this.waitingNs], () => groupWaits(this));
  }
}
