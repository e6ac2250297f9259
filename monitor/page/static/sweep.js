// A histogram's outcomes at each of its edges. The definitions are the daemon's, and tests hold the two together.

export const [NEGATIVES, POSITIVES, UNLABELLED] = [0, 1, 2];
export const OUTCOMES = ["tp", "fp", "fn", "tn"];

const ROUNDING = 1e-13;

export class Sweep {
  /** Bin `i` holds the scores from `edges[i]` up to the next edge, so that edge flags bins `i` and up. */
  constructor({ bins, no_cost: noCost, within_rows: keepWithinRows }, goal, leastAffordable, untried = []) {
    const { edges, rows, weights, amounts } = bins;
    this.edges = edges;
    this.rows = rows;
    this.goal = goal;
    this.untried = untried; // edges that are there to be shown, and were no candidates
    this.sizes = byBin(rows);
    this.weighted = weights !== null;
    const flagged = atOrAbove(rows[UNLABELLED].some(Boolean) ? this.sizes : byBin(weights ?? rows));
    const [counts, outcomes, sums] = [rows, weights ?? rows, amounts].map((byClass) => byClass && confusions(byClass));
    const unlabelled = atOrAbove(rows[UNLABELLED]);
    this.hasCost = Boolean(goal.costs) && !noCost;
    this.points = edges.map((threshold, edge) => {
      const estimated = keepWithinRows
        ? withinRows(outcomes[edge], counts[edge], unlabelled[edge], unlabelled[0] - unlabelled[edge])
        : outcomes[edge];
      const point = {
        threshold,
        counts: counts[edge],
        flagRate: flagged[edge] / flagged[0],
        ...ratios(estimated, goal),
      };
      const cost = this.hasCost ? priced(estimated, goal.costs) + priced(sums?.[edge], goal.costs.per_amount) : NaN;
      const broken = brokenLimits(point, goal.constraints);
      if (threshold < (leastAffordable ?? -Infinity)) broken.push("max_flags_per_day");
      return { ...point, cost, broken, allowed: !broken.length };
    });
  }

  /** The first edge at or above a threshold. */
  edge(threshold) {
    const found = this.edges.findIndex((edge) => edge >= threshold);
    return found < 0 ? this.edges.length - 1 : found;
  }

  /** The figures at a threshold. One that would split a bin, whose counts are not known, moves up to the next edge. */
  at(threshold) {
    const edge = this.edge(threshold);
    return this.sizes[edge - 1] && threshold < this.edges[edge]
      ? this.points[edge]
      : { ...this.points[edge], threshold };
  }

  /** The thresholds that differ in what they flag. */
  get stops() {
    return this.edges.filter((_, edge) => this.sizes[edge] || edge === this.edges.length - 1);
  }

  get bestF1() {
    return lastBest(this.#candidates, (point) => point.f1);
  }

  /** For the objective, within the constraints. */
  get best() {
    const { objective } = this.goal;
    const allowed = this.#candidates.filter((point) => point.allowed);
    return lastBest(allowed, (point) => (objective === "cost" ? -point.cost : point[objective]));
  }

  get #candidates() {
    return this.points.filter((point) => !this.untried.includes(point.threshold));
  }

  get hasBothClasses() {
    return this.rows[POSITIVES].some(Boolean) && this.rows[NEGATIVES].some(Boolean);
  }
}

export function total(cells) {
  return cells.reduce((sum, cell) => sum + cell, 0);
}

function byBin(byClass) {
  return byClass[0].map((_, bin) => total(byClass.map((cells) => cells[bin])));
}

function atOrAbove(cells) {
  let sum = 0;
  return cells
    .toReversed()
    .map((cell) => (sum += cell))
    .reverse();
}

function confusions(byClass) {
  const [tp, fp] = [POSITIVES, NEGATIVES].map((kind) => atOrAbove(byClass[kind]));
  return tp.map((_, edge) => ({ tp: tp[edge], fp: fp[edge], fn: tp[0] - tp[edge], tn: fp[0] - fp[edge] }));
}

/** On each side, no fewer of a class than are labelled so, and no more than there are rows. */
function withinRows(estimated, seen, unlabelledFlagged, unlabelledPassed) {
  const side = (positive, negative, unlabelled) => {
    const positives = Math.min(Math.max(estimated[positive], seen[positive]), seen[positive] + unlabelled);
    const others = seen[positive] + seen[negative] + unlabelled - positives;
    return { [positive]: positives, [negative]: Math.min(Math.max(estimated[negative], seen[negative]), others) };
  };
  return { ...side("tp", "fp", unlabelledFlagged), ...side("fn", "tn", unlabelledPassed) };
}

function ratios({ tp, fp, fn, tn }, { beta }) {
  const f = (weight) => ((1 + weight) * tp) / ((1 + weight) * tp + weight * fn + fp);
  const [recall, falseAlarms] = [tp / (tp + fn), fp / (fp + tn)];
  return {
    precision: tp / (tp + fp),
    recall,
    falseAlarms,
    f1: f(1),
    fbeta: f(beta ** 2),
    youden: recall - falseAlarms,
  };
}

function priced(outcomes, prices) {
  return outcomes && prices ? total(OUTCOMES.map((name) => outcomes[name] * prices[name])) : 0;
}

/** The names of the constraints that a point breaks. An undefined ratio meets none. */
export function brokenLimits({ precision, recall, flagRate }, limits) {
  const reaches = (value, least) => Number.isFinite(value) && value >= least - ROUNDING;
  const met = {
    min_recall: reaches(recall, limits.min_recall),
    min_precision: reaches(precision, limits.min_precision),
    max_flag_rate: reaches(limits.max_flag_rate, flagRate),
  };
  return Object.keys(met).filter((name) => limits[name] !== null && !met[name]);
}

/** Ties go to the highest threshold. */
function lastBest(points, merit) {
  const top = Math.max(...points.map(merit).filter(Number.isFinite));
  return points.findLast((point) => merit(point) >= top - ROUNDING * Math.abs(top));
}
