// Plays a recording. Where the browser cannot decode its sound, or would play other sound than was
// transcribed, an audio element plays the server's copy, and the muted picture follows that.
// Without a recording there is still a time, which can be moved.
import { messageOf, part, setText } from "./dom.js";
import { clock } from "./time.js";

/** @import {Recording} from "./recording.js" */

// Seconds between the picture and the sound, past which the picture changes its pace, or jumps.
const slightDrift = 0.02;
const mostDrift = 0.4;

/**
 * A browser plays a film in silence when it lacks only the audio codec. Each tells in its own way.
 * @param {HTMLVideoElement & {mozHasAudio?: boolean, audioTracks?: {length: number},
 *   webkitAudioDecodedByteCount?: number}} video With its first data loaded.
 */
const hasSound = (video) =>
  Boolean(video.mozHasAudio || video.audioTracks?.length || video.webkitAudioDecodedByteCount);

export class Player {
  #root;
  #video;
  #audio;
  #slider;
  #speed;
  #onTime;
  /** @type {HTMLMediaElement | undefined} The one that has the sound, once it can play. */
  #leader;
  /** @type {Recording | undefined} */
  #recording;
  #time = 0; // While there is no leader.
  #length = 0;
  #stopAt = Infinity;
  #frame = 0;

  /**
   * @param {HTMLElement} root
   * @param {(time: number) => void} onTime Follows every move, and every frame while it plays.
   */
  constructor(root, onTime) {
    this.#root = root;
    this.#onTime = onTime;
    this.#video = part(root, "video", HTMLVideoElement);
    this.#audio = part(root, "audio", HTMLAudioElement);
    this.#slider = part(root, ".position", HTMLInputElement);
    this.#speed = part(root, ".speed", HTMLSelectElement);
    this.#speed.onchange = () => this.#setSpeed();
    for (const media of [this.#video, this.#audio]) {
      // A hidden tab gets no frames, but still these.
      for (const type of ["play", "pause", "timeupdate", "durationchange"]) {
        media.addEventListener(type, () => media === this.#leader && this.#tick());
      }
    }
  }

  get time() {
    return this.#leader?.currentTime ?? this.#time;
  }

  get playing() {
    return this.#leader?.paused === false;
  }

  /** The length of the recording, or 0 while that is not known. */
  get recorded() {
    const known = this.#leader?.duration ?? NaN;
    return Number.isFinite(known) ? known : 0;
  }

  get duration() {
    return Math.max(this.recorded, this.#length);
  }

  /** @param {number} seconds The least duration. */
  set length(seconds) {
    if (seconds === this.#length) return;
    this.#length = seconds;
    this.#drawControls();
  }

  /** @param {Recording | undefined} recording */
  load(recording) {
    this.#lead(undefined);
    this.#recording = recording;
    for (const media of [this.#video, this.#audio]) {
      URL.revokeObjectURL(media.src);
      media.removeAttribute("src");
      media.load();
    }
    this.#video.muted = false;
    this.#root.classList.remove("has-picture");
    this.#note("");
    if (!recording) return;

    const showPicture = (/** @type {boolean} */ shown) => {
      this.#root.classList.toggle("has-picture", shown);
      const missing = !shown && recording.file.type.startsWith("video/");
      this.#note(missing ? "There is no picture that this browser can show." : "");
    };
    this.#video.onloadedmetadata = () => {
      showPicture(this.#video.videoWidth > 0);
      if (!this.#video.muted) this.#lead(this.#video);
    };
    this.#video.onloadeddata = () => hasSound(this.#video) || this.useServerSound();
    this.#video.onerror = () => {
      showPicture(false);
      this.useServerSound();
    };
    this.#video.src = URL.createObjectURL(recording.file);
    if (recording.isChosenSound) this.useServerSound();
  }

  async useServerSound() {
    const recording = this.#recording;
    if (!recording || this.#video.muted) return;
    const { playing } = this;
    this.#video.muted = true;
    this.#lead(undefined);
    this.#root.classList.add("decoding");
    try {
      const sound = await recording.get("sound");
      if (recording !== this.#recording) return;
      this.#audio.onloadedmetadata = () => {
        this.#lead(this.#audio);
        if (playing) this.play();
      };
      this.#audio.src = URL.createObjectURL(sound);
    } catch (error) {
      if (recording !== this.#recording) return;
      this.#note(`There is no sound. ${messageOf(error)}`);
      if (!this.#video.error) this.#lead(this.#video);
    } finally {
      this.#root.classList.remove("decoding");
    }
  }

  /** @param {number} time */
  seek(time) {
    this.#time = Math.min(Math.max(0, time), this.duration);
    this.#stopAt = Infinity;
    if (this.#leader) this.#leader.currentTime = this.#time;
    this.#tick();
  }

  /** @param {number} until */
  play(until = Infinity) {
    this.#stopAt = until;
    this.#leader?.play().catch(() => {}); // A pause may overtake it.
  }

  toggle() {
    if (this.playing) this.#leader?.pause();
    else this.play();
  }

  /** @param {HTMLMediaElement | undefined} media */
  #lead(media) {
    this.#time = this.time;
    this.#leader?.pause();
    this.#leader = media;
    if (media) media.currentTime = this.#time;
    this.#root.classList.toggle("playable", Boolean(media));
    this.#setSpeed();
    this.#drawControls();
  }

  #setSpeed() {
    this.#video.playbackRate = this.#audio.playbackRate = Number(this.#speed.value);
  }

  /** @param {string} text */
  #note(text) {
    setText(part(this.#root, ".note"), text);
  }

  #tick() {
    cancelAnimationFrame(this.#frame);
    if (this.time >= this.#stopAt) {
      this.#stopAt = Infinity;
      this.#leader?.pause();
    }
    if (this.playing) this.#frame = requestAnimationFrame(() => this.#tick());
    if (this.#leader === this.#audio) this.#keepPictureInStep();
    this.#drawControls();
    this.#onTime(this.time);
  }

  #keepPictureInStep() {
    const video = this.#video;
    if (video.error || video.readyState === 0) return;
    const time = Math.min(this.time, video.duration);
    const running = this.playing && time < video.duration - slightDrift;
    if (!running) video.pause();
    const drift = Math.abs(video.currentTime - time);
    if (running ? drift > mostDrift && !video.seeking : drift > 0.001) video.currentTime = time;
    const pace = drift > slightDrift ? 1 + 0.2 * Math.sign(time - video.currentTime) : 1;
    video.playbackRate = pace * this.#audio.playbackRate;
    // Playing an ended video would start it again.
    if (running && video.paused && !video.ended) video.play().catch(() => {});
  }

  #drawControls() {
    const button = part(this.#root, "[data-command=play]", HTMLButtonElement);
    setText(button, this.playing ? "Pause" : "Play");
    button.disabled = !this.#leader;
    setText(part(this.#root, ".clock"), `${clock(this.time)} / ${clock(this.duration)}`);
    this.#slider.max = String(Math.ceil(this.duration));
    this.#slider.valueAsNumber = this.time;
    this.#slider.ariaValueText = clock(this.time);
  }
}
