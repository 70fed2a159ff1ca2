// The labels of samples, such as their CPU: as filters, and as lists to choose from.

/** @typedef {import('./data/profile.js').Profile} Profile */

/**
 * Each entry's value for a label, as a position in `labelTexts`; all 0 if there is no such label.
 * @param {Profile} profile
 * @param {string} name
 */
export function labelValues({ labels, labelSets, entries }, name) {
  const ofSet = labelSets[labels.findIndex((label) => label.name === name)];
  return ofSet?.some(Boolean) ? entries.labels.map((set) => ofSet[set]) : new Int32Array(entries.labels.length);
}

/**
 * The state's filter, with one label set to a text, or else dropped.
 * @param {string} filter Such as "cpu=3&cgroup=%2Fweb".
 * @param {string} name
 * @param {string} [text]
 */
export function withLabel(filter, name, text) {
  const chosen = new URLSearchParams(filter);
  if (text === undefined) chosen.delete(name);
  else chosen.set(name, text);
  return `${chosen}`;
}

/**
 * For each entry, whether it has all the labels of a filter.
 * @param {Profile} profile
 * @param {string} filter
 */
export function passLabels(profile, filter) {
  const passes = new Uint8Array(profile.entries.labels.length).fill(1);
  for (const [name, text] of new URLSearchParams(filter)) {
    labelValues(profile, name).forEach((value, entry) => {
      if (!value || profile.labelTexts[value] !== text) passes[entry] = 0;
    });
  }
  return passes;
}

/**
 * The weight that each text of a label has in the scene, the heaviest first.
 * @param {import('./scene.js').Scene} scene
 * @param {string} name
 */
export function weighLabel(scene, name) {
  const { profile, viewPeriods: periods, view } = scene;
  /** @type {Map<string, number>} */
  const weights = new Map();
  if (!profile.labelSets[profile.labels.findIndex((label) => label.name === name)].some(Boolean)) return [];
  (name === 'object' ? scene.objects : labelValues(profile, name)).forEach((value, entry) => {
    const weight = value
      && (scene.showsWaits ? scene.waitingNs[entry] : periods[entry] * view.scales[profile.entries.event[entry]]);
    const text = profile.labelTexts[value];
    if (weight) weights.set(text, (weights.get(text) ?? 0) + weight);
  });
  return [...weights].sort((a, b) => b[1] - a[1]);
}
