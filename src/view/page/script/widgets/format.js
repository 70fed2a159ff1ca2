// Numbers as people read them.

/** @param {number} value */
function threeDigits(value) {
  return value.toFixed(value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2);
}

/**
 * The largest unit of time that is no longer than `ns`.
 * @param {number} ns
 * @returns {[number, string]}
 */
function timeUnit(ns) {
  if (ns >= 999.5e6) return [1e9, 's'];
  if (ns < 999.5) return [1, 'ns'];
  return ns >= 999.5e3 ? [1e6, 'ms'] : [1e3, 'µs'];
}

/** @param {number} count */
export function formatCount(count) {
  return Math.round(count).toLocaleString('en-US');
}

/** @param {number} ns */
export function formatTime(ns) {
  const [scale, unit] = timeUnit(ns);
  if (ns >= 1e12) return `${formatCount(ns / scale)} s`;
  return ns ? `${threeDigits(ns / scale)} ${unit}` : '0';
}

/** @param {number} bytes */
export function formatBytes(bytes) {
  const power = [1, 2, 3, 4].filter((each) => bytes >= 999.5 * 1024 ** (each - 1)).length;
  return `${power ? threeDigits(bytes / 1024 ** power) : Math.round(bytes)} ${['B', 'KB', 'MB', 'GB', 'TB'][power]}`;
}

/**
 * A point in time, with the digits to tell it from one that is `stepNs` away.
 * @param {number} ns
 * @param {number} stepNs
 * @param {number} latestNs Of the points that are shown with it, in the same unit.
 */
export function formatInstant(ns, stepNs, latestNs) {
  const [scale, unit] = timeUnit(latestNs);
  const decimals = Math.ceil(Math.log10(scale / Math.max(stepNs, 1)) - 1e-9);
  return `${(ns / scale).toFixed(Math.max(decimals, 0))} ${unit}`;
}

/** @param {number} share From 0 to 1. */
export function formatShare(share) {
  return share > 0 && share < 0.0005 ? '<0.1%' : `${(100 * share).toFixed(1)}%`;
}

/**
 * @param {number} count
 * @param {string} one
 * @param {string} [many]
 */
export function plural(count, one, many = `${one}s`) {
  return `${formatCount(count)} ${Math.round(count) === 1 ? one : many}`;
}

/** @param {string} text */
export function sentence(text) {
  return text.charAt(0).toUpperCase() + text.slice(1) + (text.endsWith('.') ? '' : '.');
}
