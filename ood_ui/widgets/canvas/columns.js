/** Replaces the references to arrays in a message by the arrays, fetching each one once. */
/** @import { Panel } from "./parts.js" */

/** @typedef {{token: string, dtype: keyof typeof TYPES, size: number}} Reference */
/** @typedef {{panels: object[], inline: Record<string, string>}} Parcel */

const TYPES = { float32: Float32Array, int32: Int32Array, uint16: Uint16Array, uint8: Uint8Array };
const KEPT = 200, KEPT_BYTES = 400e6;
/** @type {Map<string, {array: Promise<ArrayBufferView>, size: number}>} the latest last */
const known = new Map();

/** @param {string} token @param {Parcel["inline"]} inline */
async function bytes(token, inline) {
  if (token in inline) return Uint8Array.from(atob(inline[token]), (c) => c.charCodeAt(0)).buffer;
  const response = await fetch(`api/columns/${token}`);
  if (!response.ok) throw new Error(`The server no longer has the array ${token}.`);
  return response.arrayBuffer();
}

/** @param {Reference} reference @param {Parcel["inline"]} inline */
function column({ token, dtype, size }, inline) {
  const key = token + dtype;
  const array = known.get(key)?.array ?? bytes(token, inline).then((buffer) => new TYPES[dtype](buffer));
  known.delete(key);
  known.set(key, { array, size });
  array.catch(() => known.delete(key));
  let total = 0;
  for (const [age, [other, held]] of [...known].reverse().entries()) {
    if (age >= KEPT || total > KEPT_BYTES) known.delete(other);
    total += held.size;
  }
  return array;
}

/** @param {Parcel} parcel */
export async function resolvedPanels({ panels, inline }) {
  const copy = structuredClone(panels);
  /** @type {Promise<unknown>[]} */
  const loading = [];
  /** @param {object} holder */
  const visit = (holder) => {
    for (const [name, value] of Object.entries(holder)) {
      if (value?.token) loading.push(column(value, inline).then((array) => Reflect.set(holder, name, array)));
      else if (value && typeof value === "object") visit(value);
    }
  };
  visit(copy);
  await Promise.all(loading);
  return /** @type {Panel[]} */ (copy);
}
