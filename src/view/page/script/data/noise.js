// Tells a real change from sampling noise. This is diff_judge of analysis/diff/diff.c, which gives
// the reasons; both are held against tests/vectors/noise.txt.

/**
 * @typedef {[number, number]} Part The sum of some samples' periods, and of their squares.
 * @typedef {{before: number, after: number, margin: number}} Estimate Shares, from 0 to 1.
 */

/**
 * One recording's share of a part; one over the number of equal samples that would be as precise;
 * and how much heavier than usual the samples are, inside the part and outside.
 * @param {Part} part
 * @param {Part} whole
 */
function estimateShare([period, squares], [whole, wholeSquares]) {
  const relativeWeight = (/** @type {number} */ sum, /** @type {number} */ sumOfSquares) =>
    (sum > 0 && sumOfSquares > 0 ? sumOfSquares / sum / (wholeSquares / whole) : 0);
  return {
    share: whole > 0 ? period / whole : 0,
    grain: wholeSquares / whole / whole,
    inside: relativeWeight(period, squares),
    outside: relativeWeight(whole - period, wholeSquares - squares),
  };
}

/** @param {number} chance */
function standardErrors(chance) {
  const first = -2 * Math.log(chance) - Math.log(Math.PI / 2);
  return Math.sqrt(first - Math.log(first));
}

/**
 * @param {[Part, Part, Part, Part]} sums The part and the whole before, and both after.
 * @param {number} allShares Of all parts that are judged together.
 * @param {{falseAlarms: number, drift: number}} constants
 * @returns {Estimate}
 */
export function estimateChange([before, beforeWhole, after, afterWhole], allShares, constants) {
  const [first, second] = [estimateShare(before, beforeWhole), estimateShare(after, afterWhole)];
  const shares = { before: first.share, after: second.share };
  if (beforeWhole[1] <= 0 || afterWhole[1] <= 0 || first.share + second.share <= 0) return { ...shares, margin: 1 };
  const inside = Math.max(first.inside, second.inside);
  const outside = Math.max(first.outside, second.outside);
  const weight = (/** @type {number} */ share) => (1 - share) * inside + share * outside;
  const spread = (/** @type {number} */ share) => share * (1 - share) * weight(share);
  const grains = first.grain + second.grain;
  const common = (first.share * second.grain + second.share * first.grain) / grains;
  const pooled = spread(common) * grains;
  const apart = spread(first.share) * first.grain + spread(second.share) * second.grain;
  const factor = standardErrors(constants.falseAlarms * (first.share + second.share) / 2 / Math.max(allShares, 1));
  const drift = constants.drift * common * (1 - common);
  const margin = factor * Math.sqrt(Math.max(pooled, apart, 0) + drift ** 2) + grains / 2 * weight(common);
  return { ...shares, margin: Math.min(margin, 1) };
}
