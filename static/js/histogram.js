const BINS = 40;
/** The axis is logarithmic where the greatest value is so many times the median. */
const SKEWED = 8;

/**
 * A histogram of some values. `at` gives the value at a share of its axis, and `place` is its inverse.
 * @param {number[]} values At least one.
 */
export function binsOf(values) {
  const sorted = Float64Array.from(values).sort();
  const [least, median, greatest] = [sorted[0], sorted[sorted.length >> 1], sorted[sorted.length - 1]];
  const isLog = least > 0 && greatest > SKEWED * median;
  const [to, from] = isLog ? [Math.log, Math.exp] : [Number, Number];
  const margin = (to(greatest) - to(least)) / BINS || 1;
  const [low, span] = [to(least) - margin, to(greatest) - to(least) + 2 * margin];
  /** @param {number} value */
  const place = (value) => (isLog && value <= 0 ? 0 : (to(value) - low) / span);
  const counts = Array.from({ length: BINS }, () => 0);
  for (const value of sorted) counts[Math.floor(BINS * place(value))] += 1;
  return { counts, place, at: (/** @type {number} */ share) => from(low + share * span) };
}

/** The value that parts two groups best, by Otsu's rule on the histogram's axis. @param {number[]} values */
export function otsu(values) {
  if (!values.length) return 0;
  const { place, at } = binsOf(values);
  const places = Float64Array.from(values, place).sort();
  const total = places.reduce((sum, each) => sum + each, 0);
  let [best, cut, below] = [0, places[0], 0];
  for (let count = 1; count < places.length; count += 1) {
    below += places[count - 1];
    const rest = places.length - count;
    const spread = count * rest * ((total - below) / rest - below / count) ** 2;
    if (spread > best) [best, cut] = [spread, (places[count - 1] + places[count]) / 2];
  }
  return at(cut);
}
