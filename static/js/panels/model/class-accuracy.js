import { html } from "../../../vendor/preact.js";
import { percent } from "../../format-text.js";
import { store } from "../../store.js";
import { ClassDot } from "../../ui/class-dot.js";
import { Section } from "../../ui/panel-blocks.js";
import { table } from "../measure/small-table.js";

/** How often the model gives each class to an outline of it that was held out. @param {{model: import("../../types.js").Model}} props */
export function ClassAccuracy({ model }) {
  const scores = Object.entries(model.description.class_accuracy ?? {});
  if (!scores.length || !store.showsClasses.value) return null;
  const rows = scores.map(([name, [right, of]]) => {
    const own = store.classById(model.class_ids[name]);
    return [
      html`<${ClassDot} colour=${own?.colour} /> ${own?.name ?? (name || "No class")}`,
      `${right} of ${of}`,
      of ? percent(right / of) : "–",
    ];
  });
  return html`<${Section} title="Classes, held out">
    ${table(["Class", "Right", "Accuracy"], rows)}
    <small>Each outline is classed by what the others teach. Give more examples of a class that scores low.</small>
  <//>`;
}
