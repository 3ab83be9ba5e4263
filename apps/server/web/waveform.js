// A stretch of the recording's waveform, with the lines over it. Click to go there, drag to scroll,
// and drag a line's edge to change its time.
import { shown, withTimes } from "./lines.js";
import { hueOf } from "./speakers.js";
import { clock } from "./time.js";

/**
 * @import {Line} from "./lines.js"
 * @import {Transcript} from "./transcript.js"
 * @typedef {{line: Line, side: "start" | "end"}} Edge
 */

const peaksPerSecond = 100;
const scales = [2, 5, 12, 25, 50, 100, 200, 400]; // Pixels a second.
const shortestLine = 0.05; // Seconds.
const rulerHeight = 18;
const labelHeight = 22;

export class Waveform {
  #canvas;
  #transcript;
  #resizes = new ResizeObserver(() => this.redraw());
  #peaks = new Uint8Array();
  #loudest = 1;
  #scale = 50;
  #left = 0; // The time at the left edge.
  #time = 0;
  #duration = 0;
  /** @type {number | undefined} */
  #current;
  /** @type {{x: number, left: number, moved: boolean, edge?: Edge} | undefined} */
  #drag;
  #frame = 0;

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Transcript} transcript
   * @param {(time: number) => void} onSeek
   */
  constructor(canvas, transcript, onSeek) {
    this.#canvas = canvas;
    this.#transcript = transcript;
    this.#resizes.observe(canvas);
    canvas.onpointerdown = (event) => {
      if (event.button !== 0) return;
      canvas.setPointerCapture(event.pointerId);
      this.#drag = { x: event.offsetX, left: this.#left, moved: false, edge: this.#edgeAt(event) };
    };
    canvas.onpointermove = (event) => this.#move(event);
    canvas.onpointerup = ({ offsetX }) => {
      const drag = this.#endDrag();
      if (drag?.moved === false) onSeek(this.#timeAt(offsetX));
      const line = transcript.get(drag?.edge?.line.key);
      if (!drag?.moved || !drag.edge || !line) return;
      transcript.edit([withTimes(line, drag.edge.line.start, drag.edge.line.end)]);
    };
    canvas.onpointercancel = () => this.#endDrag();
    canvas.onwheel = (event) => {
      const across = event.deltaX || (event.shiftKey ? event.deltaY : 0);
      if (Math.abs(across) < Math.abs(event.deltaY) || !across) return;
      event.preventDefault();
      this.#scrollTo(this.#left + across / this.#scale);
    };
  }

  close() {
    this.#resizes.disconnect();
    cancelAnimationFrame(this.#frame);
  }

  /** @param {Uint8Array<ArrayBuffer>} peaks As the server makes them. */
  set peaks(peaks) {
    this.#peaks = peaks;
    this.#loudest = peaks.reduce((most, peak) => Math.max(most, peak), 1);
    this.redraw();
  }

  /** @param {number | undefined} key */
  set current(key) {
    this.#current = key;
    this.redraw();
  }

  /**
   * Turns the page when the time leaves it.
   * @param {number} time
   * @param {number} duration
   */
  show(time, duration) {
    const moved = time !== this.#time;
    [this.#time, this.#duration] = [time, duration];
    const outside = time < this.#left || time > this.#left + 0.95 * this.#span;
    if (moved && outside && !this.#drag) this.#scrollTo(time - 0.15 * this.#span);
    this.redraw();
  }

  /** @param {1 | -1} step */
  zoom(step) {
    this.#scale = scales[scales.indexOf(this.#scale) + step] ?? this.#scale;
    this.#scrollTo(this.#time - this.#span / 2);
  }

  redraw() {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      this.#draw();
    });
  }

  get #span() {
    return this.#canvas.clientWidth / this.#scale;
  }

  /** @param {number} x */
  #timeAt(x) {
    return this.#left + x / this.#scale;
  }

  /** @param {number} time */
  #xOf(time) {
    return Math.round((time - this.#left) * this.#scale);
  }

  /** @param {number} left */
  #scrollTo(left) {
    this.#left = Math.max(0, Math.min(left, this.#duration + 1 - this.#span));
    this.redraw();
  }

  /** With the line whose edge is being dragged as it would be. */
  #visibleLines() {
    const dragged = this.#drag?.edge?.line;
    const right = this.#left + this.#span;
    return this.#transcript.lines
      .filter(({ start, end }) => end >= this.#left && start <= right)
      .map((line) => (line.key === dragged?.key ? dragged : line));
  }

  /**
   * Where two lines meet, the one that the pointer is in.
   * @param {PointerEvent} event
   */
  #edgeAt({ offsetX, pointerType }) {
    /** @type {Edge | undefined} */
    let nearest;
    let reach = pointerType === "mouse" ? 6 : 14;
    for (const line of this.#visibleLines()) {
      for (const side of /** @type {const} */ (["start", "end"])) {
        const distance = Math.abs(this.#xOf(line[side]) + (side === "start" ? 1 : -1) - offsetX);
        if (distance < reach) [nearest, reach] = [{ line, side }, distance];
      }
    }
    return nearest;
  }

  /** @param {PointerEvent} event */
  #move(event) {
    const drag = this.#drag;
    this.#canvas.style.cursor = (drag ? drag.edge : this.#edgeAt(event)) ? "col-resize" : "";
    if (!drag) return;
    drag.moved ||= Math.abs(event.offsetX - drag.x) > 2;
    if (!drag.moved) return;
    if (!drag.edge) return this.#scrollTo(drag.left + (drag.x - event.offsetX) / this.#scale);
    const time = this.#stopped(drag.edge, this.#timeAt(event.offsetX));
    drag.edge.line = { ...drag.edge.line, [drag.edge.side]: time };
    this.redraw();
  }

  /**
   * An edge stays on its own side, and sticks to the next line's for a few pixels.
   * @param {Edge} edge
   * @param {number} wanted
   */
  #stopped({ line, side }, wanted) {
    const facing = side === "start" ? "end" : "start";
    const near = this.#visibleLines().find(
      (other) => other !== line && Math.abs(other[facing] - wanted) * this.#scale < 4,
    );
    const time = near?.[facing] ?? wanted;
    if (side === "end") return Math.max(time, line.start + shortestLine);
    return Math.max(0, Math.min(time, line.end - shortestLine));
  }

  #endDrag() {
    const drag = this.#drag;
    this.#drag = undefined;
    this.redraw();
    return drag;
  }

  #draw() {
    const canvas = this.#canvas;
    const { clientWidth: width, clientHeight: height } = canvas;
    const pen = canvas.getContext("2d");
    if (!pen) return;
    canvas.width = Math.round(width * devicePixelRatio); // This clears it too.
    canvas.height = Math.round(height * devicePixelRatio);
    pen.scale(devicePixelRatio, devicePixelRatio);
    const style = getComputedStyle(canvas);
    const colour = (/** @type {string} */ name) => style.getPropertyValue(name);
    pen.font = `12px ${style.fontFamily}`;

    pen.fillStyle = colour("--soft");
    this.#drawRuler(pen);
    pen.globalAlpha = 0.75;
    this.#drawPeaks(pen, width, height - labelHeight);
    pen.globalAlpha = 1;
    for (const line of this.#visibleLines()) this.#drawLine(pen, line, height, colour("--ink"));
    pen.fillStyle = colour("--bad");
    pen.fillRect(this.#xOf(this.#time) - 1, 0, 2, height);
  }

  /** @param {CanvasRenderingContext2D} pen */
  #drawRuler(pen) {
    const step = [1, 2, 5, 10, 30].find((seconds) => seconds * this.#scale >= 80) ?? 60;
    const right = this.#left + this.#span;
    for (let time = Math.floor(this.#left / step) * step; time < right; time += step) {
      pen.fillRect(this.#xOf(time), 4, 1, rulerHeight - 6);
      pen.fillText(clock(time), this.#xOf(time) + 4, 13);
    }
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {number} width
   * @param {number} bottom
   */
  #drawPeaks(pen, width, bottom) {
    const half = (bottom - rulerHeight) / 2;
    const indexAt = (/** @type {number} */ x) => Math.floor(this.#timeAt(x) * peaksPerSecond);
    pen.beginPath();
    for (let x = 0; x < width && indexAt(x) < this.#peaks.length; ++x) {
      const peaks = this.#peaks.subarray(indexAt(x), Math.max(indexAt(x) + 1, indexAt(x + 1)));
      // Between the linear scale, which hides quiet speech, and the server's, which swells noise.
      const size = Math.max(0.5, (half - 2) * (Math.max(...peaks) / this.#loudest) ** 1.5);
      pen.rect(x, rulerHeight + half - size, 1, 2 * size);
    }
    pen.fill();
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {Line} line
   * @param {number} height
   * @param {string} ink
   */
  #drawLine(pen, line, height, ink) {
    const [left, right] = [this.#xOf(line.start), this.#xOf(line.end)];
    const tint = (/** @type {number} */ alpha) => `hsl(${hueOf(line.speaker)} 60% 45% / ${alpha})`;
    const current = line.key === this.#current;
    pen.fillStyle = tint(current ? 0.28 : 0.12);
    pen.fillRect(left, rulerHeight, right - left, height);
    pen.fillStyle = tint(current ? 1 : 0.6);
    for (const x of [left, right - 2]) pen.fillRect(x, rulerHeight, 2, height);
    if (right - left < 24) return;
    pen.save();
    pen.beginPath();
    pen.rect(left, 0, right - left - 5, height);
    pen.clip();
    pen.fillStyle = ink;
    pen.fillText(shown(line).slice(0, 300), Math.max(left, 0) + 6, height - 7);
    pen.restore();
  }
}
