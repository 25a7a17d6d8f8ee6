// A stacked time-series chart. The SVG scales to any width; the labels are HTML, so they are not distorted.
import { h, updateChildren } from "../lib/dom.js";
import { formatCompactCount, formatCount, formatLocalTime, formatTimeOfDay, sumBy } from "../lib/format.js";

/** @typedef {{label: string, color: string}} Series */

/**
 * @typedef {object} ChartData
 * @property {number} from The Unix time of the first column, in seconds.
 * @property {number} step The duration of a column, in seconds.
 * @property {(number[] | null | undefined)[]} columns One value per series, bottom first; nullish if there is no data.
 * @property {number[] | null} legend The legend's values while the pointer is outside the plot.
 * @property {string} legendLabel
 * @property {number} [peak] The maximum before averaging, if the columns are averages.
 */

const DAY_SECONDS = 86400;

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 */
function createSVGElement(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

/**
 * Rounds `maxValue` up to an even multiple of a power of 10, so that the middle tick is an integer.
 * @param {number} maxValue
 */
function getAxisMaximum(maxValue) {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(maxValue, 1)));
  return (
    magnitude *
    ([2, 3, 4, 6, 8].find((factor) => factor * magnitude >= maxValue && (factor * magnitude) % 2 === 0) ?? 10)
  );
}

/**
 * @param {ChartData["columns"]} columns
 * @param {number} seriesIndex
 * @param {number} axisMaximum
 */
function buildSeriesPath(columns, seriesIndex, axisMaximum) {
  const rectangles = columns.map((values, columnIndex) => {
    if (!values?.[seriesIndex]) return "";
    const baseline = sumBy(values.slice(0, seriesIndex), Number) / axisMaximum;
    const height = (100 * values[seriesIndex]) / axisMaximum;
    return `M${columnIndex} ${(100 - 100 * baseline).toFixed(2)}h1v${(-height).toFixed(2)}h-1z`;
  });
  return rectangles.join("");
}

/**
 * @param {string} label
 * @param {Series[]} series
 */
export function createChart(label, series) {
  const paths = series.map(({ color }) => createSVGElement("path", { "data-colour": color }));
  const cursor = createSVGElement("rect", { class: "cursor", width: "0", height: "100" });
  const plot = createSVGElement("svg", { role: "img", preserveAspectRatio: "none" });
  plot.append(...paths, cursor);
  const [yAxis, xAxis] = ["y-axis", "x-axis"].map((name) => h("div", { class: name, "aria-hidden": "true" }));
  const legend = h("ul", { class: "legend" });
  /** @type {ChartData} */
  let chartData = { from: 0, step: 1, columns: [], legend: [], legendLabel: "" };
  let pointerFraction = NaN;

  /** @param {number} column */
  const formatColumnTime = (column) =>
    (chartData.columns.length * chartData.step > DAY_SECONDS ? formatLocalTime : formatTimeOfDay)(
      (chartData.from + column * chartData.step) * 1000,
    );

  function updateLegend() {
    const column = Math.min(Math.floor(pointerFraction * chartData.columns.length), chartData.columns.length - 1);
    const isHovered = column >= 0;
    const values = isHovered ? chartData.columns[column] : chartData.legend;
    cursor.setAttribute("x", String(column || 0));
    cursor.setAttribute("width", isHovered ? "1" : "0");
    updateChildren(
      legend,
      h("li", { class: "muted" }, isHovered ? formatColumnTime(column) : chartData.legendLabel),
      series.map(({ label: name, color }, i) =>
        h("li", {}, h("i", { "data-colour": color }), name, " ", h("b", {}, values ? formatCount(values[i]) : "–")),
      ),
    );
  }

  plot.addEventListener("pointermove", (event) => {
    const { left, width } = plot.getBoundingClientRect();
    pointerFraction = (event.clientX - left) / width;
    updateLegend();
  });
  plot.addEventListener("pointerleave", () => {
    pointerFraction = NaN;
    updateLegend();
  });

  /** @param {ChartData} newData */
  function update(newData) {
    chartData = newData;
    const { length } = chartData.columns;
    const peak = Math.max(0, ...chartData.columns.map((values) => sumBy(values ?? [], Number)));
    const axisMaximum = getAxisMaximum(peak);
    plot.setAttribute("viewBox", `0 0 ${length} 100`);
    const timeRange = `from ${formatColumnTime(0)} to ${formatColumnTime(length)}`;
    plot.setAttribute("aria-label", `${label}, ${timeRange}. The peak is ${formatCount(chartData.peak ?? peak)}.`);
    paths.forEach((path, i) => path.setAttribute("d", buildSeriesPath(chartData.columns, i, axisMaximum)));
    updateChildren(
      yAxis,
      [axisMaximum, axisMaximum / 2, 0].map((value) => h("span", {}, formatCompactCount(value))),
    );
    updateChildren(
      xAxis,
      [0, length / 2, length].map((column) => h("span", {}, formatColumnTime(column))),
    );
    updateLegend();
  }

  return { element: h("div", { class: "chart" }, yAxis, plot, xAxis, legend), update };
}
