/** QuickJS has no `TextEncoder` or `TextDecoder`, but its URI functions speak UTF-8. */

export function encode(text: string): Uint8Array {
  const byte = (_: string, hex: string) => String.fromCharCode(parseInt(hex, 16));
  const binary = encodeURIComponent(text).replace(/%(..)/g, byte);
  return Uint8Array.from(binary, (one) => one.charCodeAt(0));
}

const ESCAPES = Array.from({ length: 256 }, (_, byte) => `%${byte.toString(16).padStart(2, "0")}`);

/** Throws unless the chunks, joined, are UTF-8. */
export function decode(chunks: ArrayLike<number>[]): string {
  const escaped = chunks.map((chunk) => Array.from(chunk, (byte) => ESCAPES[byte]).join(""));
  return decodeURIComponent(escaped.join(""));
}
