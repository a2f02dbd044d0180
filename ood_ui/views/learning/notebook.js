/** Keeps a student's work in the browser, and every tab's session in step with it. */
import { html } from "../../widgets/dom.js";
import { Outbox } from "../../widgets/outbox.js";
/** @import { Envelope, SetStateValue } from "../../widgets/outbox.js" */

/** @typedef {{sitting: string | null, answers: Record<string, unknown>, explained: string[], student: string, seed: number | null, reasons: Record<string, string>, edits: number}} Work */
/** @typedef {Envelope & {session: string, erased: string | null, work: Work}} Message */

// One entry, `{item: answer, ..., progress}`, so that another tab never reads half a change.
const SHELF = "ood-explorer.answers";

function stored() {
  const text = localStorage.getItem(SHELF);
  try {
    return { ...JSON.parse(text ?? "{}") };
  } catch {
    return {};
  }
}

/** Whatever is missing or damaged reads as blank. @returns {Work} */
function load() {
  const { progress, ...answers } = stored();
  const { sitting, explained, student, seed, reasons, edits } = progress ?? {};
  return {
    sitting: typeof sitting === "string" ? sitting : null,
    answers,
    explained: Array.isArray(explained) ? explained.map(String) : [],
    student: typeof student === "string" ? student : "",
    seed: Number.isInteger(seed) ? seed : null,
    reasons: Object.fromEntries(Object.entries({ ...reasons }).filter(([, text]) => typeof text === "string")),
    edits: Number.isInteger(edits) ? edits : 0,
  };
}

/** @param {Work} work */
function save({ answers, ...progress }) {
  localStorage.setItem(SHELF, JSON.stringify({ ...answers, progress }));
}

/** A prediction, once made, stands: the one that was kept wins. @param {Work} kept @param {Work} copy @returns {Work} */
function merged(kept, copy) {
  return {
    ...(copy.edits > kept.edits ? copy : kept),
    sitting: kept.sitting ?? Math.random().toString(36).slice(2),
    answers: { ...copy.answers, ...kept.answers },
    explained: [...new Set([...kept.explained, ...copy.explained])],
  };
}

/** @param {Record<string, unknown>} record */
const sorted = (record) => Object.keys(record).sort().map((item) => [item, record[item]]);

/** The same for the same work, in whatever order. @param {Work} work */
const summary = ({ sitting, answers, explained, student, seed, reasons, edits }) =>
  JSON.stringify([sitting, sorted(answers), [...explained].sort(), student, seed, sorted(reasons), edits]);

/** Store what the session has added or erased. @param {Message} message @returns {Work} what is kept now */
function keep({ erased, work: copy }) {
  const kept = load();
  const untouched = [kept, copy].every(({ answers, seed }) => !Object.keys(answers).length && seed === null);
  let next = kept;
  if (erased !== null && erased === kept.sitting) next = copy;
  else if (untouched && copy.sitting === null) return copy; // spares a newcomer a rerun
  else if (copy.sitting === null || copy.sitting === kept.sitting) next = merged(kept, copy);
  else if (kept.sitting === null) next = merged(kept, kept); // the site's data was cleared
  if (summary(next) !== summary(kept)) save(next);
  return next;
}

export default class Notebook {
  outbox = new Outbox();
  node = html("span", { "aria-busy": false });
  /** @type {Message | null} */
  message = null;
  told = ""; // Python passes over a damaged answer, and must not be told of it for ever
  sync = () => this.exchange();

  /** @param {ShadowRoot} parent */
  constructor(parent) {
    parent.append(this.node);
    window.addEventListener("storage", this.sync);
  }

  remove() {
    window.removeEventListener("storage", this.sync);
    this.node.remove();
  }

  /** @param {Message} message @param {SetStateValue} setStateValue */
  update(message, setStateValue) {
    this.outbox.connect(message, setStateValue);
    this.message = message;
    this.exchange();
  }

  exchange() {
    if (!this.message) return;
    const { session, work: copy } = this.message;
    let kept = null;
    try {
      kept = keep(this.message);
    } catch (error) {
      if (!(error instanceof DOMException)) throw error; // storage is forbidden, or full
    }
    const news = kept && summary(kept);
    if (news !== summary(copy) && this.told !== session + news) {
      this.told = session + news;
      this.outbox.post("kept", session, kept);
    }
    this.node.ariaBusy = String(this.outbox.awaits("kept"));
  }
}
