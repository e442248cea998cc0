// @ts-check
// Draws each figure that has a data-chart with uPlot. Pointing at a chart shows its values. A click,
// a drag or the keyboard chooses a stretch of it, and offers links to that stretch's traces.
"use strict";

/**
 * The type chart in chart.go.
 * @typedef {object} Chart
 * @property {string} title
 * @property {string} unit
 * @property {string} tone
 * @property {boolean} bars
 * @property {{start: number, from: string, to: string, label: string}[]} buckets
 * @property {{label: string, values: (number | null)[], texts: string[]}[]} series
 * @property {{at: string, label: string, tone: string}[]} marks
 * @property {string} tracesURL
 * @property {string} explainURL
 */

/** @type {any} */
const Plot = Reflect.get(window, "uPlot");
const axisFont = "11px system-ui, sans-serif";
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @type {Record<string, (value: number) => string>} How an axis shows each unit. */
const tickFormats = {
  percent: (share) => `${compact.format(100 * share)}%`,
  usd: (dollars) => `$${compact.format(dollars)}`,
  millis: (ms) => (ms < 1000 ? `${compact.format(ms)} ms` : `${compact.format(ms / 1000)} s`),
};

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(string | Node)} children
 * @returns {HTMLElement}
 */
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/**
 * Returns one of the stylesheet's colours in the present theme. A canvas cannot read them itself.
 * @param {string} name
 * @returns {string}
 */
function color(name) {
  const probe = document.body.appendChild(element("span", ""));
  probe.style.color = `var(--${name})`;
  const resolved = getComputedStyle(probe).color;
  probe.remove();
  return resolved;
}

/** One chart on the page. Its x values are the indexes of its buckets. */
class ChartView {
  /** @param {HTMLElement} figure */
  constructor(figure) {
    /** @type {Chart} */
    this.chart = JSON.parse(figure.dataset.chart ?? "");
    /** The bucket that is pointed at, and the one at which the chosen stretch began. */
    this.current = this.chart.buckets.length - 1;
    this.anchor = this.current;
    /** @type {any} */
    this.plot = null;

    this.area = element("div", "plot");
    this.tooltip = element("div", "tooltip");
    this.stretch = element("p", "stretch");
    this.area.tabIndex = 0;
    this.area.setAttribute("role", "group");
    this.area.setAttribute("aria-label", `${this.chart.title}. The arrow keys move, and with Shift they choose a stretch.`);
    this.tooltip.hidden = true;
    this.stretch.setAttribute("aria-live", "polite");
    figure.querySelector("figcaption")?.after(this.area, this.legend(), this.stretch);

    this.area.addEventListener("keydown", (event) => this.onKey(event));
    this.area.addEventListener("blur", () => (this.tooltip.hidden = true));
    this.draw();
    new ResizeObserver(() => this.plot.setSize(this.size())).observe(this.area);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
  }

  /** @returns {{width: number, height: number}} */
  size() {
    return { width: this.area.clientWidth, height: this.area.clientHeight };
  }

  /** @returns {HTMLElement} */
  legend() {
    const { series, marks } = this.chart;
    const entries = series.length > 1 ? series.map(({ label }, n) => element("span", `series-${n}`, label)) : [];
    if (marks.some((mark) => !mark.tone)) entries.push(element("span", "release", "a new release or prompt"));
    return element("p", "legend", ...entries);
  }

  /** @returns {void} */
  draw() {
    const { buckets, series, bars, tone, unit } = this.chart;
    const axis = { stroke: color("muted"), font: axisFont, ticks: { show: false }, grid: { stroke: color("line"), width: 1 } };
    const lines = series.map((_, n) => {
      const stroke = color(tone || `series-${n}`);
      return bars ? { fill: stroke, width: 0, paths: Plot.paths.bars({ size: [0.76] }), points: { show: false } }
        : { stroke, width: 2, spanGaps: true, points: { size: 5, fill: stroke } };
    });
    const wholeSteps = [1, 2, 3, 4, 6, 7, 12, 14, 24, 48, 72, 168, 336, 720, 2000];
    const options = {
      ...this.size(),
      padding: [16, 12, 0, 0],
      legend: { show: false },
      cursor: { show: false },
      select: { show: true },
      scales: {
        x: { time: false, range: [-0.5, buckets.length - 0.5] },
        y: { range: (/** @type {unknown} */ _, /** @type {number} */ least, /** @type {number} */ most) => [Math.min(0, least), most > 0 ? most * 1.05 : 1] },
      },
      series: [{}, ...lines],
      axes: [
        { ...axis, grid: { show: false }, size: 24, space: 84, incrs: wholeSteps, values: (/** @type {unknown} */ _, /** @type {number[]} */ at) => at.map((n) => buckets[n]?.label ?? "") },
        {
          ...axis, size: 56, space: 28,
          filter: (/** @type {unknown} */ _, /** @type {number[]} */ at) => at.map((value) => (unit === "count" && value % 1 ? null : value)),
          values: (/** @type {unknown} */ _, /** @type {(number | null)[]} */ at) => at.map((value) => (value === null ? "" : (tickFormats[unit] ?? compact.format)(value))),
        },
      ],
      hooks: { draw: [(/** @type {any} */ plot) => this.drawMarks(plot)] },
    };
    this.plot?.destroy();
    this.plot = new Plot(options, [buckets.map((_, n) => n), ...series.map(({ values }) => values)], this.area);
    this.plot.over.append(this.tooltip);
    for (const type of ["pointerdown", "pointermove", "pointerup", "pointerleave"]) {
      this.plot.over.addEventListener(type, (/** @type {PointerEvent} */ event) => this.onPointer(event));
    }
  }

  /**
   * Returns the x value of a time.
   * @param {string} time
   * @returns {number}
   */
  positionOf(time) {
    const [first, second] = this.chart.buckets;
    const width = (second?.start ?? Date.parse(first.to) / 1000) - first.start;
    return (Date.parse(time) / 1000 - first.start) / width - 0.5;
  }

  /**
   * @param {any} plot
   * @returns {void}
   */
  drawMarks(plot) {
    const { ctx, bbox } = plot;
    const scale = devicePixelRatio;
    ctx.save();
    ctx.font = `600 ${11 * scale}px system-ui, sans-serif`;
    ctx.lineWidth = scale;
    ctx.textBaseline = "bottom";
    for (const mark of this.chart.marks) {
      const x = plot.valToPos(this.positionOf(mark.at), "x", true);
      if (x < bbox.left || x > bbox.left + bbox.width) continue;
      ctx.strokeStyle = ctx.fillStyle = color(mark.tone || "muted");
      ctx.setLineDash(mark.tone ? [] : [3 * scale, 3 * scale]);
      ctx.beginPath();
      ctx.moveTo(x, bbox.top);
      ctx.lineTo(x, bbox.top + bbox.height);
      ctx.stroke();
      ctx.textAlign = mark.tone === "good" && x > bbox.left + bbox.width - 60 * scale ? "right" : mark.tone === "good" ? "left" : "right";
      if (mark.tone) ctx.fillText(mark.label, x, bbox.top - 2 * scale);
    }
    ctx.restore();
  }

  /**
   * @param {PointerEvent} event
   * @returns {void}
   */
  onPointer(event) {
    const { over } = this.plot;
    if (event.type === "pointerleave") {
      this.tooltip.hidden = event.pointerType === "mouse"; // A finger leaves as soon as it is lifted.
      return;
    }
    this.pointAt(Math.round(this.plot.posToVal(event.clientX - over.getBoundingClientRect().left, "x")));
    if (event.type === "pointerdown") {
      this.anchor = this.current;
      over.setPointerCapture(event.pointerId);
    }
    if (event.type !== "pointermove" || over.hasPointerCapture(event.pointerId)) this.choose();
  }

  /**
   * @param {KeyboardEvent} event
   * @returns {void}
   */
  onKey(event) {
    const step = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity, Enter: 0 }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    this.pointAt(this.current + step);
    if (!event.shiftKey) this.anchor = this.current;
    this.choose();
  }

  /**
   * Shows the values and the marks of a bucket.
   * @param {number} index
   * @returns {void}
   */
  pointAt(index) {
    const { buckets, series, marks } = this.chart;
    const at = (this.current = Math.max(0, Math.min(index, buckets.length - 1)));
    this.tooltip.replaceChildren(
      element("div", "muted", `${buckets[at].label} UTC`),
      ...series.map(({ label, texts }) => element("div", "strong", series.length > 1 ? `${label}: ${texts[at]}` : texts[at])),
      ...marks.filter((mark) => Math.round(this.positionOf(mark.at)) === at).map((mark) => element("div", "", mark.label)),
    );
    this.tooltip.hidden = false;
    const left = this.plot.valToPos(at, "x");
    const isLeftOfMiddle = left < this.plot.over.clientWidth / 2;
    this.tooltip.style.left = `${Math.max(-40, isLeftOfMiddle ? left + 12 : left - 12 - this.tooltip.offsetWidth)}px`;
  }

  /**
   * Shades the stretch from the anchor to the current bucket, and offers its links.
   * @returns {void}
   */
  choose() {
    const { buckets, series, tracesURL, explainURL } = this.chart;
    const [first, last] = [Math.min(this.anchor, this.current), Math.max(this.anchor, this.current)];
    const [left, right] = [this.plot.valToPos(first - 0.5, "x"), this.plot.valToPos(last + 0.5, "x")];
    this.plot.setSelect({ left, width: right - left, top: 0, height: this.plot.over.clientHeight }, false);
    const links = [[tracesURL, "See the traces"], [explainURL, "Explain how it differs"]].filter(([address]) => address).map(([address, text]) => {
      const url = new URL(address, location.href);
      url.searchParams.set("date_from", buckets[first].from);
      url.searchParams.set("date_to", buckets[last].to);
      return Object.assign(element("a", "", text), { href: url.href });
    });
    const label = first === last ? `${buckets[first].label}: ${series.map(({ texts }) => texts[first]).join(", ")}` : `${buckets[first].label} to ${buckets[last].label}`;
    this.stretch.replaceChildren(element("span", "strong", label), ...links);
  }
}

for (const figure of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-chart]"))) new ChartView(figure);
