/** Of a message that starts with a word, and not with a file's name. */
const FIRST_LETTER = /^(?=(the|there|this|too|no|nothing) )./;

/** A refusal by the server or, with status 0, no answer from it. The message is fit to show. */
export class ApiError extends Error {
  /** @param {string} message @param {number} status @param {any} [detail] */
  constructor(message, status, detail) {
    super(message.replace(FIRST_LETTER, (letter) => letter.toUpperCase()));
    this.detail = detail;
    this.status = status;
  }

  /** Whether the same request may succeed later. */
  get isTemporary() {
    return [0, 401, 403].includes(this.status) || this.status > 500;
  }
}

/** @typedef {Record<string, string | number | boolean | null | undefined>} Query */

/** A path with those values of a query added that are not null. @param {string} path @param {Query} query */
function withQuery(path, query) {
  const given = Object.entries(query).flatMap(([key, value]) =>
    value == null ? [] : [[key, String(value)]],
  );
  return given.length ? `${path}${path.includes("?") ? "&" : "?"}${new URLSearchParams(given)}` : path;
}

/** The URL of an API route. @param {string} path Below /api. @param {Query} [query] */
export const apiUrl = (path, query = {}) => `/api${withQuery(path, query)}`;

/**
 * The path of an image's route on the plane that it is shown on.
 * @param {{id: number, plane?: number} | null} image @param {Query} [query]
 */
export const imagePath = (image, route = "", query = {}) =>
  withQuery(`/images/${image?.id}${route && `/${route}`}`, { plane: image?.plane, ...query });

/** @param {Response} response */
const readJson = (response) => (response.status === 204 ? null : response.json());

/** @param {Response} response */
async function readFile(response) {
  const header = response.headers.get("Content-Disposition") ?? "";
  const encoded = header.match(/filename\*=UTF-8''([^;]+)/)?.[1];
  const name = encoded ? decodeURIComponent(encoded) : header.match(/filename="?([^";]+)/)?.[1];
  const notes = JSON.parse(response.headers.get("Edgewise-Notes") ?? "[]");
  return { file: new File([await response.blob()], name ?? "download"), notes };
}

/** @param {string} url @param {RequestInit} options @param {(response: Response) => any} read @returns {Promise<any>} */
async function request(url, options, read = readJson) {
  let response;
  try {
    response = await fetch(url, options);
    if (response.ok) return await read(response);
  } catch (error) {
    if (options.signal?.aborted) throw error;
    throw new ApiError("The server does not answer. Is Edgewise still running?", 0);
  }
  const { message = response.statusText, detail } = await response.json().catch(() => ({}));
  throw new ApiError(message, response.status, detail);
}

/** @param {string} method */
function sender(method) {
  /** @param {string} path @param {object} [body] Sent as JSON, unless it is FormData. @param {AbortSignal} [signal] */
  return (path, body = {}, signal = undefined) =>
    request(apiUrl(path), {
      method,
      signal,
      priority: "high",
      ...(body instanceof FormData
        ? { body }
        : { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } }),
    });
}

export const api = {
  /** @param {string} path @param {Query} [query] @param {AbortSignal} [signal] */
  get: (path, query = {}, signal = undefined) => request(apiUrl(path, query), { signal }),
  /** @param {string} path @param {Query} [query] @returns {Promise<{file: File, notes: string[]}>} */
  file: (path, query = {}) => request(apiUrl(path, query), {}, readFile),
  post: sender("POST"),
  put: sender("PUT"),
  patch: sender("PATCH"),
  /** @param {string} path @param {Query} [query] */
  delete: (path, query = {}) => request(apiUrl(path, query), { method: "DELETE" }),
};

/** A promise that resolves after a delay. @param {number} milliseconds */
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** How long to wait before asking again for what got no answer. */
export const RETRY_MS = 1000;

/**
 * Repeat `ask` for as long as the server is away.
 * @template T @param {() => Promise<T>} ask @param {(error: ApiError) => void} [onAway] @returns {Promise<T>}
 */
export async function untilAnswered(ask, onAway) {
  for (;;) {
    try {
      return await ask();
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 0)) throw error;
      onAway?.(error);
      await pause(RETRY_MS);
    }
  }
}
