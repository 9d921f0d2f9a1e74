/** @typedef {{file: File, folder: string, members?: [string, number][]}} Picked
 * A file, with the folders that it came in. With `members`, it is a folder: the files of those paths and sizes, joined.
 */

/** What operating systems leave in folders. @param {Picked} picked */
const isLitter = ({ file, folder }) =>
  /(^|\/)(\.[^/]+|__MACOSX|Thumbs\.db|desktop\.ini)(\/|$)/.test(`${folder}/${file.name}`);

/** The files, with each Zarr folder as one. Joining them copies nothing. @param {Picked[]} files @returns {Picked[]} */
function withZarrsJoined(files) {
  const marked = files.filter(
    ({ file, folder }) => folder && /^(zarr\.json|\.zgroup|\.zattrs)$/.test(file.name),
  );
  const zarrs = new Map(marked.map(({ folder }) => [folder, /** @type {Picked[]} */ ([])]));
  const others = files.filter((picked) => {
    const parts = picked.folder.split("/");
    const outermost = parts.map((_, depth) => zarrs.get(parts.slice(0, depth + 1).join("/"))).find(Boolean);
    outermost?.push(picked);
    return !outermost;
  });
  const joined = [...zarrs]
    .filter(([, inside]) => inside.length)
    .map(([root, inside]) => {
      inside.sort((a, b) => (pathOf(a) < pathOf(b) ? -1 : 1));
      const name = root.replace(/.*\//, "").replace(/(\.zarr)?$/i, ".zarr");
      /** @type {[string, number][]} */
      const members = inside.map((each) => [pathOf(each).slice(root.length + 1), each.file.size]);
      return {
        file: new File(
          inside.map(({ file }) => file),
          name,
        ),
        folder: folderOf(root),
        members,
      };
    });
  return [...others, ...joined];
}

/** @param {Picked[]} files */
const tidy = (files) =>
  withZarrsJoined(files)
    .filter((picked) => !isLitter(picked))
    .sort((a, b) =>
      `${a.folder}/${a.file.name}`.localeCompare(`${b.folder}/${b.file.name}`, undefined, { numeric: true }),
    );

/** @param {string} path */
const folderOf = (path) => path.split("/").slice(0, -1).filter(Boolean).join("/");

/**
 * Show the browser's file chooser.
 * @param {{multiple?: boolean, webkitdirectory?: boolean, accept?: string}} options
 * @param {(files: Picked[]) => unknown} onPicked
 */
export function pickFiles(options, onPicked) {
  const input = Object.assign(document.createElement("input"), { type: "file" }, options);
  input.addEventListener("change", () => {
    const files = tidy(
      Array.from(input.files ?? [], (file) => ({ file, folder: folderOf(file.webkitRelativePath) })),
    );
    if (files.length) onPicked(files);
  });
  input.click();
}

/** @param {FileSystemEntry} entry @returns {Promise<Picked[]>} */
async function walk(entry) {
  if (entry.isFile) {
    const file = await new Promise((...settle) => /** @type {FileSystemFileEntry} */ (entry).file(...settle));
    return [{ file, folder: folderOf(entry.fullPath) }];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  const found = [];
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const batch = await new Promise((...settle) => reader.readEntries(...settle));
    if (!batch.length) return found;
    found.push(...(await Promise.all(batch.map(walk))).flat());
  }
}

/** Every file that was dropped, or lies in a dropped folder. @param {DataTransfer} transfer */
export async function droppedFiles(transfer) {
  const found = Array.from(transfer.items, (item) => {
    const entry = item.webkitGetAsEntry();
    const file = item.getAsFile();
    return entry?.isDirectory ? walk(entry) : file ? [{ file, folder: "" }] : [];
  });
  return tidy((await Promise.all(found)).flat());
}

/** A picked file's path, with its folder. @param {Picked} picked */
export const pathOf = ({ file, folder }) => (folder ? `${folder}/${file.name}` : file.name);

/** An upload's body. @param {Picked[]} files @param {Record<string, unknown>} [fields] */
export function formOf(files, fields = {}) {
  const form = new FormData();
  for (const picked of files) {
    form.append("file", picked.file, pathOf(picked));
    if (picked.members) form.append("members", new Blob([JSON.stringify(picked.members)]));
  }
  for (const [name, value] of Object.entries(fields)) form.append(name, String(value));
  return form;
}
