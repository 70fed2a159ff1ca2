// The top of the page: what was profiled, the answer, and how far it can be trusted.
import { byId, fill, make } from './widgets/dom.js';
import { formatTime, plural, sentence } from './widgets/format.js';

/** @typedef {import('./data/profile.js').Profile} Profile */

/** @param {string} id */
export function openDialog(id) {
  /** @type {HTMLDialogElement} */ (byId(id)).showModal();
}

/** @param {Profile} profile */
function titleOf({ parts, isComparison }) {
  if (isComparison) return `${parts[0].name} → ${parts[1].name}`;
  const title = parts[0].command.replace(/^[^\s']*\//, '') || parts[0].name || 'Profile';
  return parts.length > 1 ? `${title}, and ${plural(parts.length - 1, 'more recording')}` : title;
}

/** @param {Profile} profile */
function factsOf({ parts, durationNs, sampledTracks, tracks, isComparison }) {
  if (isComparison) return [parts[1].command];
  const processes = new Set(sampledTracks.map((track) => tracks[track].process)).size;
  return [
    durationNs > 0 && formatTime(durationNs),
    processes > 1 && plural(processes, 'process', 'processes'),
    sampledTracks.length > processes && plural(sampledTracks.length, 'thread'),
  ];
}

/**
 * What was left out to keep the page small.
 * @param {Profile} profile
 */
function listEconomies({ pruned, thinning }) {
  return [
    pruned && 'To keep this page small, the rarest stacks are shortened to “[rare calls]” and their '
      + 'last function. Self times are exact; the totals of rare callers may be too low.',
    thinning > 1 && `To keep this page small, the timeline has about one in ${thinning} short samples. `
      + 'Figures for the whole recording are exact; those for a range of time are estimates.',
  ].flatMap((text) => text || []);
}

/**
 * @param {import('./data/profile.js').Part} part
 * @param {boolean} isOneOfMany
 */
function healthOfPart({ name, machine, details }, isOneOfMany) {
  const rows = details.map((line) => /^(.*?):?\s{2,}(.*)$/.exec(line)?.slice(1) ?? ['', line]);
  if (machine) rows.unshift(['Machine', machine]);
  return make('section', '', isOneOfMany && make('h3', '', name),
    make('dl', '', ...rows.flatMap(([title, text]) => [make('dt', '', title), make('dd', '', text)])));
}

/** @param {Profile} profile */
export function renderHeader(profile) {
  const { parts, remarks, events } = profile;
  const title = titleOf(profile);
  document.title = `${title} · dwell`;
  fill(byId('title'), title).title = parts[0].command;
  fill(byId('facts'), factsOf(profile).filter(Boolean).join(' · '));

  const warnings = [...new Set(parts.flatMap((part) => part.warnings))];
  const economies = listEconomies(profile);
  const samples = events.reduce((sum, { count }) => sum + count, 0);
  const health = fill(byId('health'), parts.length > 1
    ? `${plural(samples, 'sample')} in ${parts.length} recordings` : parts[0].health);
  health.classList.toggle('bad', warnings.length > 0);
  health.onclick = () => openDialog('health-dialog');
  fill(byId('health-details'), ...[...remarks, ...economies].map((text) => make('p', '', text)),
    ...parts.map((part) => healthOfPart(part, parts.length > 1)));
  fill(byId('messages'),
    ...remarks.slice(0, 2).map((text) => make('li', 'warning', text)),
    ...warnings.slice(0, 1).map((text) => make('li', 'warning',
      make('button', { onclick: health.onclick, title: warnings.map(sentence).join('\n') }, sentence(text)))));
}

/**
 * Shows a text in place of the profile.
 * @param {string} text
 */
export function showBlank(text) {
  fill(byId('blank'), text).hidden = false;
}

/** @param {Profile} profile */
export function explainEmpty({ parts }) {
  const reasons = parts.filter(({ whyEmpty }) => whyEmpty).map(({ name, whyEmpty }) =>
    (parts.length > 1 ? `${name}: ${whyEmpty}.` : sentence(whyEmpty)));
  return `There is nothing to show. ${reasons.join(' ') || 'The recordings have no event in common.'}`;
}
