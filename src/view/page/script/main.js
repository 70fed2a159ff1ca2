// Loads the profile, and draws the page again whenever the state changes.
import { renderDetails } from './details.js';
import { byId, hideTooltip } from './dom.js';
import { FlameGraph } from './flame.js';
import { explainEmpty, openDialog, renderHeader, showBlank } from './header.js';
import { connectKeys } from './keys.js';
import { loadProfile } from './profile.js';
import { Scene } from './scene.js';
import { readAddress, writeAddress } from './state.js';
import { renderTables } from './tables.js';
import { Timeline } from './timeline.js';
import { connectSearch, renderToolbar } from './toolbar.js';

const prefersDark = matchMedia('(prefers-color-scheme: dark)');

/** @param {string} chosen */
function applyTheme(chosen) {
  const isDark = chosen ? chosen === 'dark' : prefersDark.matches;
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

/** @param {import('./profile.js').Profile} profile */
function runPage(profile) {
  /** @type {Scene} */
  const scene = new Scene(profile, readAddress(profile), (changes, kind = 'step') => {
    scene.state = { ...scene.state, ...changes };
    writeAddress(scene.state, kind === 'step');
    render();
  });
  const isEmpty = !scene.views.length;
  const timeline = new Timeline(scene);
  const flameGraph = new FlameGraph(scene);

  function render() {
    applyTheme(scene.state.theme);
    hideTooltip();
    if (isEmpty) return;
    keepingFocus(() => {
      renderToolbar(scene);
      timeline.render();
      flameGraph.render();
      renderTables(scene);
      renderDetails(scene);
    });
  }

  window.onhashchange = () => {
    scene.state = readAddress(profile);
    render();
  };
  prefersDark.onchange = render;
  byId('help').onclick = () => openDialog('help-dialog');
  byId('theme').onclick = () =>
    scene.update({ theme: document.documentElement.dataset.theme === 'dark' ? 'light' : 'dark' }, 'adjust');

  renderHeader(profile);
  byId('main').hidden = isEmpty;
  render();
  if (isEmpty) {
    showBlank(explainEmpty(profile));
  } else {
    connectSearch(scene);
    connectKeys(scene, timeline);
  }
}

applyTheme('');
loadProfile().then((profile) => {
  runPage(profile);
  performance.mark('ready');
}, (error) => showBlank(`This page is damaged, or the browser is too old for it: ${error}`));
