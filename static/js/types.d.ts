// What the HTTP API gives and takes; webapp/schemas is the reference.

/** Image pixels: x right, y down, the top-left pixel's corner at (0, 0). */
export type Point = number[];
/** Left, top, right, bottom. */
export type Box = number[];
export type Line = { type: "LineString"; coordinates: Point[] };
export type Geometry =
  Line | { type: "Polygon"; coordinates: Point[][] } | { type: "MultiPolygon"; coordinates: Point[][][] };

export type Kind = "object" | "boundary" | "background" | "complete" | "excluded" | "check" | "link";
export type Origin =
  "traced" | "snapped" | "as_drawn" | "accepted" | "edited" | "imported" | "rejected" | "proposed";

/** An annotation, or a proposal (origin "proposed"). */
export interface Shape {
  id: string;
  kind: Kind;
  origin: Origin;
  geometry: Geometry;
  revision?: number;
  order?: number;
  tracing?: Line | null;
  /** As it is stored: `store.classOf` gives the class that counts. */
  class_id?: number | null;
  class_name?: string | null;
  class_doubt?: number | null;
  name?: string | null;
  plane?: number | null;
  to_plane?: number | null;
  zoom?: number | null;
  band?: number | null;
  /** Null for a proposal that came in a mask. */
  doubt?: number | null;
}

export type Update = Partial<Shape> & { id: string };

/** One gesture's work. The store fills in missing ids and revisions. */
export interface Change {
  label: string;
  created?: (Partial<Shape> & { geometry: Geometry })[];
  updated?: Update[];
  deleted?: { id: string; revision?: number }[];
  /** Proposals that this uses up, to be hidden at once. */
  consumed?: string[];
  /** The open one, unless the user has left it while the gesture waited for the server. */
  image?: Image | null;
}

/** A stroke from which the server works out a change. */
export interface Correction {
  tool: "split" | "merge" | "redraw" | "hole";
  stroke: Point[];
  proposals: { id: string; geometry: Geometry; highlighted: boolean; class_id?: number }[];
  class_id?: number;
  selected?: string;
  snap: boolean;
  zoom: number;
}

export interface History {
  revision: number;
  undo: string | null;
  redo: string | null;
  /** The ids of the steps that can be undone, and redone, the next first. */
  done: string[];
  undone: string[];
  outlines: number;
  complete: boolean;
}

export interface ChangeAnswer extends History {
  annotations: Shape[];
  deleted: string[];
  missed: boolean;
  warnings: string[];
}

export interface Channel {
  low: number;
  high: number;
  color: string;
  visible: boolean;
}

export interface Image {
  id: number;
  project_id: number;
  name: string;
  folder: string;
  group: string;
  width: number;
  height: number;
  channels: number;
  planes: number;
  /** The plane that this tab shows. `display`, `view_key`, `outlines` and `complete` are of it. */
  plane: number;
  default_plane: number;
  scene: number | null;
  annotated_planes: number[];
  stack_outlines: number;
  axes: string | null;
  pages: "z" | "time" | "separate" | null;
  z_spacing: number | null;
  time_step: number | null;
  info: {
    dtype: string;
    min: number | null;
    max: number | null;
    data_bar: number;
    rgb: boolean;
    channel_names: string[];
    axes: string;
    axes_guessed: boolean;
    axes_choices: string[];
    z_spacing?: number | null;
    time_step?: number | null;
    scene_name?: string | null;
  };
  pixel_size: { x: number; y: number; unit: string } | null;
  display: Channel[];
  tile_size: number;
  max_zoom: number;
  view_key: string;
  revision: number;
  outlines: number;
  complete: boolean;
}

export interface Settings {
  method: string;
  layout: "auto" | "background" | "filled";
  channels: number[] | null;
  [name: string]: string | number | boolean | number[] | null;
}

export interface Threshold {
  column: string;
  value: number;
  side: string;
  unit: string;
  among: number | null;
}

export interface ObjectClass {
  id: number;
  name: string;
  colour: string;
  key: string | null;
  inside: number | null;
  threshold: Threshold | null;
  removed: boolean;
  merged_into: number | null;
}

/** The class that the model predicts for a shape, and the one that a threshold gives it instead. */
export interface FoundClass {
  class_id: number | null;
  doubt: number | null;
  ruled: number | null;
}

export interface Project {
  id: number;
  name: string;
  hint: { image_id: number; points: Point[] } | null;
  settings: Settings;
  classes: ObjectClass[];
  auto_train: boolean;
  image_count: number;
  cover_image_id: number | null;
  created_at: string;
}

export interface Job {
  id: number;
  kind: string;
  state: "queued" | "running" | "done" | "failed" | "cancelled";
  progress: number;
  error: string | null;
  result: {
    model_id?: number;
    notes?: string[];
    failed?: { image_id: number; name: string; error: string }[];
    snapped?: number;
    warnings?: string[];
  } | null;
}

/** How a model does on outlines that it did not train on. */
export interface Score {
  version_id: number;
  outlines: number;
  tested: number;
  found: number;
  share: number;
  low: number;
  high: number;
  overlap: number | null;
  false_objects: number | null;
  checked: number | null;
}

export interface Model {
  id: number;
  number: number;
  name: string | null;
  quick: boolean;
  uploaded: boolean;
  revision: number | null;
  outlines: number;
  description: {
    size: number;
    fills_image: boolean;
    amount?: number;
    in_use?: string;
    pretrained?: string;
    class_accuracy?: Record<string, [right: number, of: number]>;
    built_on?: { new_look: boolean };
    image_channels: number;
    channels: number[];
    settings: Settings;
  };
  class_ids: Record<string, number>;
  scores: Score | null;
  created_at: string;
}

export interface Status {
  stamp: string;
  revision: number;
  images_revision: number;
  auto_train: boolean;
  model: Model | null;
  base: Model | null;
  training: Job | null;
  jobs: Job[];
  resnap: number;
  lacks_weights: boolean;
  image: History | null;
}

export type Notify = (
  text: string,
  options?: { error?: boolean; action?: { label: string; run: () => unknown } },
) => void;
