import { ApiError, pause } from "../../static/js/api.js";
import { createStore } from "../../static/js/store/create.js";

export const square = (x) => ({
  type: "Polygon",
  coordinates: [
    [
      [x, 0],
      [x + 5, 0],
      [x + 5, 5],
      [x, 5],
      [x, 0],
    ],
  ],
});

export async function until(condition) {
  for (let tries = 0; !condition(); tries += 1) {
    if (tries > 2000) throw new Error(`never true: ${condition}`);
    await pause(5);
  }
}

export function createStorage() {
  const items = new Map();
  return {
    get length() {
      return items.size;
    },
    key: (index) => [...items.keys()][index],
    getItem: (key) => items.get(key) ?? null,
    setItem: (key, value) => items.set(key, value),
    removeItem: (key) => items.delete(key),
  };
}

/**
 * A store open on one image, with a server whose answers to writes the test gives by hand:
 * `await next()` is the next write, with `answer(fields)` and `refuse(status)`.
 */
export async function openStore({
  annotations = [],
  proposals = [],
  storage = createStorage(),
  created = "today",
  done = "old",
} = {}) {
  const server = { revision: 1, annotations, proposals };
  const history = () => ({
    revision: server.revision,
    undo: null,
    redo: null,
    done: [done],
    undone: [],
    outlines: 0,
    complete: false,
  });
  const reads = {
    "/projects/1": () => ({ id: 1, created_at: created }),
    "/projects/1/images": () => [1, 2].map((id) => ({ id, width: 100, height: 100, plane: 0, planes: 2 })),
    "/projects/1/status": ({ since }) =>
      since
        ? new Promise(() => {})
        : { stamp: "1", images_revision: 1, model: { id: 1 }, jobs: [], image: null },
    "/images/1/annotations": () => ({ ...history(), annotations: server.annotations }),
    [`/images/1/steps/${done}`]: () => ({ annotations: [], deleted: ["a"] }),
    "/images/2/annotations": () => ({ ...history(), annotations: [] }),
    "/images/1/proposals": () => ({
      model_id: 1,
      revision: server.revision,
      pending: 0,
      proposals: server.proposals,
    }),
    "/images/2/proposals": () => ({ model_id: 1, revision: server.revision, pending: 0, proposals: [] }),
  };
  for (const id of [1, 2]) {
    reads[`/images/${id}`] = () => ({ id, width: 100, height: 100, plane: 1, planes: 2 });
    reads[`/images/${id}/stack`] = () => ({ pages: "z", key: null, is_current: false, is_quick: false });
  }
  const writes = [];
  const api = {
    get: async (path, query) => reads[path.split("?")[0]](query),
    post: (path, body) =>
      new Promise((resolve, reject) => {
        writes.push({
          path: path.split("?")[0],
          body: JSON.parse(JSON.stringify(body)),
          refuse: (status) => reject(new ApiError("refused", status)),
          answer(fields) {
            server.revision += 1;
            resolve({ ...history(), annotations: [], deleted: [], missed: false, warnings: [], ...fields });
          },
        });
      }),
  };
  const notices = [];
  const store = createStore({ api, storage, notify: (text, options) => notices.push({ text, ...options }) });
  store.projectId.value = 1;
  store.imageId.value = 1;
  await until(() => store.proposedBy.value);
  const next = () => until(() => writes.length).then(() => writes.shift());
  return { store, api, server, storage, notices, writes, next };
}
