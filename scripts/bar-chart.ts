import type { Plot } from "../bench/support/result.ts";

const WIDTH = 720;
const LABEL_WIDTH = 290;
const VALUE_WIDTH = 80;
const ROW = 26;
const TOP = 44;

/** Horizontal bars on a linear scale, as an SVG with a background of its own so that it reads in any theme. */
export function barChart({ title, unit, bars }: Plot): string {
  const height = TOP + bars.length * ROW + 12;
  const scale = (WIDTH - LABEL_WIDTH - VALUE_WIDTH) / Math.max(...bars.map((bar) => bar.value));
  const rows = bars.flatMap(({ label, value, ours }, index) => {
    const y = TOP + index * ROW;
    const length = Math.max(1, Math.round(value * scale));
    const weight = ours ? "bold" : "normal";
    return [
      `<text x="${LABEL_WIDTH - 10}" y="${y + 14}" text-anchor="end" font-weight="${weight}">${escaped(label)}</text>`,
      `<rect x="${LABEL_WIDTH}" y="${y}" width="${length}" height="18" fill="${ours ? "#0b7285" : "#adb5bd"}"/>`,
      `<text x="${LABEL_WIDTH + length + 6}" y="${y + 14}">${Number(value.toPrecision(3))} ${escaped(unit)}</text>`,
    ];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" role="img" font-family="sans-serif" font-size="13" fill="#212529">`,
    `<rect width="${WIDTH}" height="${height}" rx="6" fill="#fff"/>`,
    `<text x="14" y="26" font-size="15" font-weight="bold">${escaped(title)}</text>`,
    ...rows,
    "</svg>\n",
  ].join("\n");
}

function escaped(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
}
