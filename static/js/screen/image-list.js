import { computed, html, useEffect, useRef, useState } from "../../vendor/preact.js";
import { moveToBin, showBin } from "../dialogs/bin.js";
import { chooseAnnotations, chooseFolder, chooseImages } from "../file-import.js";
import { plural } from "../format-text.js";
import { guidance } from "../guidance.js";
import { thumbnailUrl } from "../map/tiles.js";
import { address, isFound, neighbour, openImage, search } from "../route.js";
import { store } from "../store.js";
import { Icon, IconButton } from "../ui/controls.js";
import { askToRename } from "../ui/dialog.js";
import { Menu } from "../ui/popovers.js";

/** @import { Image } from "../types.js" */

const ROW_HEIGHT = 60;
const SPARE_ROWS = 4;
/** A list that fits on a screen needs no search. */
const SEARCH_FROM = 12;

/** A long name is shortened in the middle, as scenes and numbered files differ only at the end. */
const LONG_NAME = /^(.{8,}?)(scene\d+\.\w{1,4}|.{4}(?:\.ome)?\.\w{1,4})$/u;

const manyFolders = computed(() => new Set(store.images.value?.map(({ folder }) => folder)).size > 1);

/** @param {Image} image @returns {{text: string, icon?: string, tone?: string, tip?: string}} */
function stateOf({ id, planes, plane, complete, outlines, stack_outlines: total }) {
  const { teach_most: teacher, unusual } = guidance.value ?? {};
  const odd = unusual?.find(({ image_id }) => image_id === id);
  if (complete && (planes === 1 || plane < 0))
    return { text: `Complete · ${outlines}`, icon: "CircleCheck", tone: "good" };
  if (teacher?.image_id === id)
    return { text: "Teaches most", icon: "Lightbulb", tone: "accented", tip: teacher.reason };
  if (odd) return { text: "Unusual", icon: "TriangleAlert", tone: "warning", tip: odd.reason };
  const tip = total > outlines ? `${total - outlines} of them on other planes` : undefined;
  return total
    ? { text: plural(total, "outline"), icon: "CircleDot", tip }
    : { text: "Not traced", icon: "CircleDashed" };
}

/** @param {{image: Image, index: number, withFolder: boolean}} props */
function Row({ image, index, withFolder }) {
  const { id, name } = image;
  const state = stateOf(image);
  const [, start = name, end] = LONG_NAME.exec(name) ?? [];
  /** @param {MouseEvent} event */
  function open(event) {
    if (event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    openImage(id);
  }
  const rename = () => askToRename("image", name, (text) => store.updateImage(id, { name: text }));
  function remove() {
    const next = id === store.imageId.value && (neighbour(1) ?? neighbour(-1));
    if (next) openImage(next.id);
    return moveToBin(`/images/${id}`, name, store.refresh);
  }
  const items = [
    { label: "Rename", icon: "Pencil", run: rename },
    { label: "Delete", icon: "Trash2", run: remove },
  ];
  return html`<li class="image-row" style=${{ top: `${index * ROW_HEIGHT}px` }}>
    <a class="row grow" href=${address(image.project_id, id)} aria-current=${id === store.imageId.value} draggable=${false} onClick=${open}>
      <img class="thumbnail" src=${thumbnailUrl(image)} alt="" loading="lazy" draggable=${false} />
      <div class="grow">
        <p class="file-name" title=${[image.folder, name].filter(Boolean).join("/")} aria-label=${name}><span class="truncate">${start}</span>${end}</p>
        ${withFolder && image.folder && html`<small class="row"><${Icon} name="FolderOpen" /><span class="truncate">${image.folder.split("/").at(-1)}</span></small>`}
        <small class="row ${state.tone ?? ""}" data-tip=${state.tip}><${Icon} name=${state.icon} /><span class="truncate">${state.text}</span></small>
      </div>
    </a>
    <${Menu} label=${`More for ${name}`} items=${items} />
  </li>`;
}

/** Only the rows in view exist, so thousands of images cost no more than a few. @param {{images: Image[]}} props */
function Rows({ images }) {
  const scroller = useRef(/** @type {HTMLElement | null} */ (null));
  const [top, setTop] = useState(0);
  const current = images.findIndex(({ id }) => id === store.imageId.value);

  useEffect(() => {
    const list = scroller.current;
    if (!list || current < 0) return;
    const lowest = (current + 1.2) * ROW_HEIGHT - list.clientHeight;
    list.scrollTop = Math.min(Math.max(list.scrollTop, lowest), current * ROW_HEIGHT);
  }, [current]);

  const first = Math.max(0, top - SPARE_ROWS);
  const shown = images.slice(
    first,
    top + Math.ceil(Math.max(screen.height, innerHeight) / ROW_HEIGHT) + SPARE_ROWS,
  );
  return html`<div class="scroller" ref=${scroller} onScroll=${() => setTop(Math.floor(Number(scroller.current?.scrollTop) / ROW_HEIGHT))}>
    <ul style=${{ height: `${images.length * ROW_HEIGHT}px` }}>
      ${shown.map((image, i) => html`<${Row} key=${image.id} image=${image} index=${first + i} withFolder=${manyFolders.value} />`)}
    </ul>
  </div>`;
}

/** The sidebar of the project's images. */
export function ImageList() {
  const images = store.images.value ?? [];
  const found = images.filter(isFound);
  const items = [
    { label: "Add a folder", icon: "FolderOpen", run: chooseFolder },
    { label: "Import annotations", icon: "FileUp", run: chooseAnnotations, disabled: !images.length },
    {
      label: "Deleted images",
      icon: "Trash2",
      run: () => showBin("image", `/projects/${store.projectId.value}/images`, store.refresh),
    },
  ];
  /** @param {{currentTarget: HTMLInputElement}} event */
  function filter({ currentTarget }) {
    search.value = currentTarget.value;
  }
  return html`<nav class="image-list" aria-label="Images">
    <header class="row">
      <h2 class="grow truncate">${images.length ? plural(images.length, "image") : "Images"}</h2>
      <${IconButton} icon="ImagePlus" label="Add images" onClick=${chooseImages} />
      <${Menu} label="More for images" items=${items} />
    </header>
    ${(images.length >= SEARCH_FROM || search.value) && html`<input type="search" placeholder="Find by name" aria-label="Find by name" onInput=${filter} />`}
    ${!found.length && html`<p class="empty">${search.value ? "No image has such a name." : "Images that you add are listed here."}</p>`}
    <${Rows} images=${found} />
  </nav>`;
}
