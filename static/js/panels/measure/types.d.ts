// webapp/schemas/measure.py is the reference.
import type { Point } from "../../types.js";

export interface Options {
  size: string;
  weight: string;
  border: string;
  min_size: number | null;
  max_size: number | null;
  limit_unit: string | null;
  unit: string | null;
  group_by: string | null;
  grain_size: boolean | null;
}

export interface Choices {
  options: Options;
  proposals: boolean;
}

export type Choose = (options: Partial<Options>, others?: Partial<Choices>) => unknown;

export interface GrainNumber {
  number: number;
  low: number | null;
  high: number | null;
  value: number;
  fields: number;
  relative_accuracy: number | null;
}

export interface CheckedNumber {
  name: string;
  label: string;
  unit: string;
  found: number | null;
  value: number;
  low: number | null;
  high: number | null;
}

export interface Pool {
  status: string;
  checked: CheckedNumber[];
  coverage: { checked: number; waiting: number; missing: number; new_images: number };
  shows_sampling: boolean;
  name: string;
  counts: Record<string, number>;
  unresolved: number;
  d_values: { percent: number; size: number; low: number | null; high: number | null; too_small: boolean }[];
  rosin_rammler: { size: number; uniformity: number; r_squared: number } | null;
  grain_size: {
    planimetric: GrainNumber;
    intercept: GrainNumber | null;
    grains: number;
    hits: number;
    share: number;
  } | null;
}

export interface ClassPool extends Pool {
  group: string;
  colour: string | null;
  inside: string;
  share: number | null;
  area_fraction: number;
  per_parent: number | null;
}

export interface Summary {
  unit: string;
  size: string;
  weight: string;
  gives_grain_size: boolean;
  notes: string[];
  overall: Pool;
  groups: Pool[];
  classes: ClassPool[];
  differences: { group: string; minus: string; class_name: string; numbers: CheckedNumber[] }[];
  frames_for: Record<string, number>;
  mean_area: number | null;
  histogram: string | null;
  cumulative_curve: string | null;
}

export interface Marks {
  left_out: Point[];
  lines: Point[][];
  hits: Point[];
}

export type Cell = number | string | null;

export interface StackSummary {
  id: number;
  name: string;
  pages: string;
  count: number;
  divisions: number;
  sentence: string;
  size_name: string;
  size_unit: string;
  median_size: number | null;
}

export interface StackTables
  extends StackSummary,
    Record<"volumes" | "tracks" | "paths" | "times", Record<string, number[]>> {
  unit: string;
  time_unit: string;
  cut: number;
  notes: string[];
  averages: [label: string, n: number, mean: number, median: number][];
  volume_histogram: string | null;
  over_time: string[];
}

/** Of one image or of a project. */
export interface Measurements {
  pending: number;
  summary: Summary | null;
  ids: string[];
  objects: Record<string, Cell[]>;
  marks?: Marks | null;
  stack?: StackTables | null;
  stacks?: StackSummary[];
  images: (Record<string, Cell> & { id: number })[];
}
