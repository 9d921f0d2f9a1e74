import { html } from "../../../vendor/preact.js";
import { store } from "../../store.js";
import { Checkbox, Field, Input, Select } from "../../ui/controls.js";
import { Disclosure } from "../../ui/panel-blocks.js";
import { unitOptions } from "./numbers.js";

/** @import { Choose, Options, Summary } from "./types.js" */

const BORDERS = [
  ["count", "Count, correct sizes"],
  ["keep", "Keep as cut"],
  ["drop", "Drop"],
  ["correct", "Drop and correct"],
];
const FIRST_PATTERN = "{group}_*";
const LIMIT = { type: "number", min: 0, step: "any" };

/**
 * The controls for which objects count, and how images are grouped.
 * @param {object} props
 * @param {Options} props.options @param {boolean} props.proposals @param {Choose} props.choose
 * @param {Summary | null} [props.summary] @param {import("../../types.js").Image} props.image
 */
export function Rules({ options, proposals, choose, summary, image }) {
  const limitUnit = options.limit_unit ?? summary?.unit ?? image.pixel_size?.unit ?? "px";
  const pattern = [null, "folder", "class"].includes(options.group_by) ? null : options.group_by;
  const groupings = [
    [null, "None"],
    ["folder", "By folder"],
    ...(store.showsClasses.value || options.group_by === "class" ? [["class", "By class"]] : []),
    [pattern ?? FIRST_PATTERN, "By file name"],
  ];

  /** @param {keyof Options} name */
  const option = (name) => ({
    value: options[name],
    onChange: (/** @type {unknown} */ value) => choose({ [name]: value }),
  });
  /** A limit keeps the unit that it was typed in, whatever happens to the images'. @param {"min_size" | "max_size"} name */
  const limit = (name) => ({
    ...LIMIT,
    value: options[name],
    onChange: (/** @type {string} */ text) =>
      choose({ [name]: text ? Number(text) : null, limit_unit: limitUnit }),
  });

  return html`<${Disclosure} title="Rules and groups">
    <${Field} label="Border objects" tip="A cut object’s size is unknown, and large ones are cut more often. Correcting takes sizes from the rest, weighted to make up for it.">
      <${Select} ...${option("border")} options=${BORDERS} />
    <//>
    <span class="muted">Size limits</span>
    <div class="measure-range">
      <${Input} ...${limit("min_size")} aria-label="Smallest size" placeholder="Min" />
      <span class="muted">–</span>
      <${Input} ...${limit("max_size")} aria-label="Largest size" placeholder="Max" />
      <${Select} ...${option("limit_unit")} aria-label="Unit of the size limits" value=${limitUnit}
        options=${unitOptions("px", limitUnit)} />
    </div>
    <${Field} label="Results in">
      <${Select} ...${option("unit")} options=${[[null, "The images’ unit"], ...unitOptions(options.unit)]} />
    <//>
    <${Field} label="Groups"><${Select} ...${option("group_by")} options=${groupings} /><//>
    ${
      options.group_by === "folder" &&
      html`<${Field} label="This image’s folder">
        <${Input} value=${image.group} onChange=${(/** @type {string} */ group) => store.updateImage(image.id, { group })} />
      <//>`
    }
    ${
      pattern &&
      html`<${Field} label="Pattern"><${Input} ...${option("group_by")} /><//>
        <small>{group} marks the group’s name, and * stands for any text.</small>`
    }
    <${Checkbox} checked=${proposals} onChange=${(/** @type {boolean} */ on) => choose({}, { proposals: on })}>
      Count proposals that nobody has reviewed
    <//>
  <//>`;
}
