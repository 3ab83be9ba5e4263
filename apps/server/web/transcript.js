// A transcript on the page: words to click, and text to correct.
import { request } from "./history.js";

const doubtfulBelow = 0.5;

export function clock(seconds) {
  const whole = Math.floor(seconds);
  const two = (value) => String(value).padStart(2, "0");
  const minutes = Math.floor(whole / 60);
  const front = minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${two(minutes % 60)}`;
  return `${front}:${two(whole % 60)}`;
}

// Words before and after the change keep their times. Those in it share the time of the old ones.
function corrected(segment, text) {
  const old = segment.words ?? [];
  let [first, last, rest] = [0, old.length, text];
  const breaksAt = (at) => !/^[\p{L}\p{N}]{2}$/u.test(rest.slice(at - 1, at + 1)) || !/ /.test(text);
  while (first < last && rest.startsWith(old[first].word) && breaksAt(old[first].word.length)) {
    rest = rest.slice(old[first++].word.length);
  }
  while (first < last && rest.endsWith(old[last - 1].word)) {
    rest = rest.slice(0, rest.length - old[--last].word.length);
  }
  const start = first < last ? old[first].start : (old[first - 1]?.end ?? segment.start);
  const end = first < last ? old[last - 1].end : (old[last]?.start ?? segment.end);
  const typed = rest.match(/\s*\S+|\s+$/g) ?? [];
  const at = (i) => start + ((end - start) * i) / typed.length;
  const fresh = typed.map((word, i) => ({ word, start: at(i), end: at(i + 1), probability: 1 }));
  return { ...segment, text, tokens: [], words: [...old.slice(0, first), ...fresh, ...old.slice(last)] };
}

export class Transcript {
  segments = [];
  #editing = false;
  #playing = null;
  #typing = null; // The line with text that is not yet confirmed: { index, before }.

  // `onChange` follows every keystroke, and `onCorrected` every confirmed line.
  constructor(element, play, { onChange, onCorrected }) {
    this.element = element;
    this.play = play;
    this.onChange = onChange;
    this.onCorrected = onCorrected;
  }

  // Returns the line's index.
  add(segment) {
    const index = this.segments.push(segment) - 1;
    const time = document.createElement("button");
    time.className = "time";
    time.textContent = clock(segment.start);
    time.setAttribute("aria-label", `Play from ${time.textContent}`);
    time.disabled = !this.play;
    time.onclick = () => this.play(segment.start);

    const words = document.createElement("p");
    words.className = "words";
    words.dir = "auto";
    words.onclick = ({ target }) => {
      if (!this.#editing && target.dataset.start) this.play?.(Number(target.dataset.start));
    };
    words.oninput = () => this.#takeText(index);
    words.onblur = () => this.#confirm();
    words.onkeydown = words.onbeforeinput = (event) => {
      if (event.key === "Enter" ? !event.isComposing : /^insert(Paragraph|LineBreak)$/.test(event.inputType)) {
        event.preventDefault();
        this.#confirm();
        this.reveal(index);
      } else if (this.#typing && request(event)) {
        const backAtStart = this.segments[index] === this.#typing.before;
        if (backAtStart && request(event) === "undo") this.#confirm();
        else event.stopPropagation(); // The browser takes back or repeats the last keystrokes.
      }
    };
    words.onpaste = (event) => {
      event.preventDefault();
      document.execCommand("insertText", false, event.clipboardData.getData("text/plain").replace(/\s+/g, " "));
    };
    this.#draw(segment, words);
    this.#makeEditable(words);

    const row = document.createElement("div");
    row.className = "segment";
    row.append(time, words);
    const { scrollTop, clientHeight, scrollHeight } = this.element;
    this.element.append(row);
    if (!this.play && scrollTop + clientHeight > scrollHeight - 60) {
      this.element.scrollTop = this.element.scrollHeight;
    }
    return index;
  }

  replace(index, segment) {
    if (this.#typing?.index === index) this.#confirm();
    this.segments[index] = segment;
    this.#draw(segment, this.#line(index));
  }

  // Scrolls to a line, and puts the caret at its end.
  reveal(index) {
    const words = this.#line(index);
    words.scrollIntoView({ block: "nearest" });
    if (!this.#editing) return;
    words.focus();
    getSelection().collapse(words, words.childNodes.length);
  }

  set editing(on) {
    this.#editing = on;
    for (const words of this.element.querySelectorAll(".words")) this.#makeEditable(words);
    const doubtful = this.element.querySelector("mark")?.parentElement;
    if (on) (doubtful ?? this.element.querySelector(".words"))?.focus();
  }

  showTime(seconds) {
    const index = this.segments.findLastIndex((segment) => segment.start <= seconds);
    const words = [...(this.element.children[index]?.lastChild.children ?? [])];
    this.#playing?.classList.remove("playing");
    this.#playing = words.findLast((word) => Number(word.dataset.start) <= seconds + 0.01);
    this.#playing?.classList.add("playing");
  }

  #line(index) {
    return this.element.children[index].lastChild;
  }

  #makeEditable(words) {
    const attributes = { contenteditable: "true", role: "textbox", "aria-label": "Correct the text" };
    for (const [name, value] of Object.entries(attributes)) {
      if (this.#editing) words.setAttribute(name, value);
      else words.removeAttribute(name);
    }
  }

  #draw(segment, into) {
    into.replaceChildren();
    const whole = [{ word: segment.text, start: segment.start, probability: 1 }];
    for (const { word, start, probability } of segment.words?.length ? segment.words : whole) {
      const element = document.createElement(probability < doubtfulBelow ? "mark" : "span");
      element.textContent = word.trim();
      element.dataset.start = start;
      if (probability < doubtfulBelow) element.title = `${Math.round(probability * 100)}% sure`;
      into.append(word.startsWith(" ") && into.firstChild ? " " : "", element);
    }
  }

  #takeText(index) {
    if (this.#typing?.index !== index) this.#confirm();
    const { before } = (this.#typing ??= { index, before: this.segments[index] });
    const typed = this.#line(index).textContent.replace(/\s+/g, " ").trim();
    const lead = typed && (before.text.startsWith(" ") || !before.text) ? " " : "";
    this.segments[index] = typed === before.text.trim() ? before : corrected(before, lead + typed);
    this.onChange(index);
  }

  #confirm() {
    if (!this.#typing) return;
    const { index, before } = this.#typing;
    this.#typing = null;
    const after = this.segments[index];
    this.#draw(after, this.#line(index));
    if (after !== before) this.onCorrected(index, before, after);
  }
}
