// Loads the profile, and draws the page again whenever the state changes.
import { Address } from './address.js';
import { renderDetails } from './details.js';
import { byId, hideTooltip } from './widgets/dom.js';
import { FlameGraph } from './flame.js';
import { explainEmpty, openDialog, renderHeader, showBlank } from './header.js';
import { findingAt, renderHeadline, showEvidence } from './headline.js';
import { connectKeys } from './keys.js';
import { MemoryChart } from './memory.js';
import { loadProfile, showNames } from './data/profile.js';
import { Scene } from './scene.js';
import { Search } from './search.js';
import { markInterpreters } from './data/shape.js';
import { renderTables } from './tables.js';
import { Timeline } from './timeline.js';
import { renderToolbar } from './toolbar.js';

const prefersDark = matchMedia('(prefers-color-scheme: dark)');

/**
 * The theme is the reader's and no part of a view, so it stays out of the address.
 * @param {boolean} isDark
 */
function applyTheme(isDark) {
  document.documentElement.dataset.theme = isDark ? 'dark' : 'light';
}

/**
 * Drawing replaces elements, which would throw a user of the keyboard back to the top.
 * @param {() => void} draw
 */
function keepingFocus(draw) {
  const focused = document.activeElement;
  const around = focused?.closest('[tabindex]');
  draw();
  if (!focused || focused.isConnected) return;
  const heir = document.getElementById(focused.id) ?? around;
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
}

/** @param {import('./data/profile.js').Profile} profile */
function runPage(profile) {
  markInterpreters(profile);
  const address = new Address(profile);
  /** @type {Scene} */
  const scene = new Scene(profile, address.load(), (changes, kind = 'step') => {
    scene.state = { ...scene.state, ...changes };
    address.save(scene.state, kind === 'step');
    render();
  });
  const isEmpty = !scene.views.length;
  const timeline = new Timeline(scene);
  const memoryChart = new MemoryChart(scene);
  const flameGraph = new FlameGraph(scene);
  const search = new Search(scene, flameGraph, timeline);

  function render() {
    scene.keep('names', [scene.state.templates], () => showNames(profile, scene.state.templates));
    hideTooltip();
    if (isEmpty) return;
    keepingFocus(() => {
      renderHeadline(scene);
      renderToolbar(scene);
      search.render();
      memoryChart.render();
      timeline.render();
      flameGraph.render();
      renderTables(scene);
      renderDetails(scene);
    });
  }

  function followAddress() {
    const finding = findingAt(profile, location.hash);
    scene.state = address.load();
    if (finding && !isEmpty) showEvidence(scene, flameGraph, timeline, finding);
    else render();
  }

  window.onhashchange = followAddress;
  const setTheme = (/** @type {boolean} */ isDark) => {
    applyTheme(isDark);
    render();
  };
  prefersDark.onchange = () => setTheme(prefersDark.matches);
  window.onresize = () => scene.tab === 'wakers' && render();
  byId('help').onclick = () => openDialog('help-dialog');
  byId('theme').onclick = () => setTheme(document.documentElement.dataset.theme !== 'dark');

  renderHeader(profile);
  byId('main').hidden = isEmpty;
  followAddress();
  if (isEmpty) showBlank(explainEmpty(profile));
  else connectKeys(scene, timeline);
}

byId('unfinished').remove();
applyTheme(prefersDark.matches);
loadProfile().then((profile) => {
  runPage(profile);
  performance.mark('ready');
}, (error) => showBlank(`This page is damaged, or the browser is too old for it: ${error}`));
