// What an unquoted word means to kubectl. Its parser follows YAML 1.1, except that 1:30 and dates stay text.

const WORDS = new Map<string, unknown>([
  ...spellings(true, "y", "yes", "true", "on"),
  ...spellings(false, "n", "no", "false", "off"),
  ...spellings(null, "", "~", "null"),
]);

const INTEGER = /^([-+]?)(0x[\da-f]+|0b[01]+|0o?[0-7]+)$/i;
const DECIMAL = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;
const NOT_FINITE = /^([-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$/;

function spellings(value: unknown, ...words: string[]): [string, unknown][] {
  return words
    .flatMap((word) => [word, word.toUpperCase(), word.charAt(0).toUpperCase() + word.slice(1)])
    .map((word) => [word, value]);
}

/** NaN stands for the numbers that JSON cannot carry. */
export function plainValue(word: string): unknown {
  if (WORDS.has(word)) {
    return WORDS.get(word);
  }
  if (NOT_FINITE.test(word)) {
    return Number.NaN;
  }
  const digits = /^[-+\d]/.test(word) ? word.replaceAll("_", "") : word;
  const [, sign, magnitude] = INTEGER.exec(digits) ?? [];
  if (magnitude !== undefined) {
    return (sign === "-" ? -1 : 1) * Number(magnitude.replace(/^0(?=\d)/, "0o"));
  }
  return DECIMAL.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) : word;
}
