/**
 * The types of what a canvas can show. Python's `canvas/parts.py` says what each field means.
 *
 * @import { Colour } from "../theme.js"
 * @import { Crowd } from "./density.js"
 * @import { Style } from "../markers.js"
 * @typedef {number[]} Pair x and y, of a place or of a pixel
 * @typedef {[left: number, right: number, bottom: number, top: number]} Bounds
 * @typedef {{x: number, y: number, scale: number}} Zoom
 * @typedef {{alpha: number, steps: number, lowest: number}} Threshold
 * @typedef {Uint16Array | Int32Array} Ranks
 * @typedef {{address: string, numbers: Int32Array, query: string, pictured: boolean, pictures: Record<number, string> | null}} Rows
 * @typedef {{shape: [rows: number, columns: number], bounds: Bounds}} Grid
 * @typedef {Grid & {image: Uint8Array<ArrayBuffer>}} Backdrop
 * @typedef {Grid & {values: Float32Array, colour: Colour, level: number | null, opacity: number}} Region
 * @typedef {{x: number, y: number, text: string, colour: Colour}} Label
 * @typedef {Label & {picture: string, row: number | null}} Pin
 * @typedef {{points: Pair[], colour: Colour, dashed: boolean, closed: boolean, tint: number}} Line
 * @typedef {{name: string, x: number, y: number, radius: number, colour: Colour, resizable: boolean}} Handle
 * @typedef {{label: string, ranks: Ranks, colour: Colour}} Tally
 * @typedef {{across: Ranks, up: Ranks, among: Uint8Array, unit: string, names: string[], colours: Colour[]}} Quadrants
 * @typedef {{title: string, ticks: [number, string][]}} Axis
 * @typedef {{layer: Layer, at: number}} Found one point of a layer
 *
 * @typedef {{
 *   xy: Float32Array, styles: Style[], groups: Uint16Array | null, flags: {ranks: Ranks, weight: number}[],
 *   lookup: number[] | null, link: string, legend: boolean, hidden: number[], selected: Uint8Array | null, rows: Rows | null,
 *   styled: Uint16Array, counts: Uint32Array, order: Uint32Array, crowd: Crowd | null,
 * }} Layer the browser adds the last four, when it judges and draws. `order` has the points with markers
 *
 * @typedef {{
 *   layers: Layer[], title: string, subtitle: string, alt: string, finding: string, note: string,
 *   bounds: Bounds | null, to_scale: boolean,
 *   backdrop: Backdrop | null, regions: Region[], labels: Label[], pins: Pin[], lines: Line[], handles: Handle[],
 *   tallies: Tally[], axes: [Axis, Axis] | null, quadrants: Quadrants | null, live: boolean, zoom: Zoom | null,
 * }} Panel
 */
export {};
