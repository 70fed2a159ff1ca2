// The keys that work anywhere on the page. page.html lists them for the user.
import { byId, dispatchKey } from './widgets/dom.js';
import { openDialog } from './header.js';
import { NO_FILTERS, NO_SELECTION, NO_ZOOM } from './state.js';
import { showTab } from './toolbar.js';

/** @param {import('./scene.js').Scene} scene */
function stepBack({ state, update }) {
  if (state.search) update({ search: '' }, 'adjust');
  else if (state.func || state.wait || state.command || state.depth) update({ ...NO_SELECTION, ...NO_ZOOM });
  else update(NO_FILTERS);
}

/**
 * @param {import('./scene.js').Scene} scene
 * @param {import('./timeline.js').Timeline} timeline
 */
export function connectKeys(scene, timeline) {
  const focusGraph = () => byId(scene.showsFlames ? 'flame' : 'table').focus({ preventScroll: true });
  const { views } = scene;
  /** @type {Record<string, () => void>} */
  const actions = {
    '/': () => /** @type {HTMLInputElement} */ (byId('search')).select(),
    '?': () => openDialog('help-dialog'),
    't': () => byId('theme').click(),
    'v': () => scene.update({ view: views[(views.indexOf(scene.view) + 1) % views.length].id }),
    '+': () => timeline.shiftRange(0.25, -0.25),
    '-': () => timeline.shiftRange(-0.5, 0.5),
    '[': () => timeline.shiftRange(-0.5, -0.5),
    ']': () => timeline.shiftRange(0.5, 0.5),
    'Escape': () => stepBack(scene),
  };
  ['flame', 'inverted', 'functions', 'waits', 'wakers'].forEach((tab, i) => {
    actions[i + 1] = () => {
      showTab(scene, tab);
      focusGraph();
    };
  });
  const leaveSearch = () => {
    scene.update({ search: '' }, 'adjust');
    focusGraph();
  };
  addEventListener('keydown', () => document.body.classList.add('keyboard'), true);
  addEventListener('pointerdown', () => document.body.classList.remove('keyboard'), true);
  document.onkeydown = (event) => {
    if (document.querySelector('dialog[open]')) return;
    dispatchKey(event, event.target === byId('search') ? { Escape: leaveSearch } : actions);
  };
  focusGraph();
}
