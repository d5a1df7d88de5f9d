export class NotUtf8 extends Error {
  constructor() {
    super("The file is not UTF-8 text. Save it with the UTF-8 encoding. Windows PowerShell's > and >> write UTF-16.");
  }
}

/** Throws on bytes that are not UTF-8, since a guess would garble paths, tokens and the values that rules compare. */
export function decodeText(bytes: Uint8Array, { keepBom = false, partial = false } = {}): string {
  // UTF-16 without its mark, as when it is appended to a file, is valid UTF-8 with a NUL after each letter.
  if (bytes.includes(0)) throw new NotUtf8();
  try {
    return new TextDecoder('utf-8', { fatal: true, ignoreBOM: keepBom }).decode(bytes, { stream: partial });
  } catch (error) {
    throw error instanceof TypeError ? new NotUtf8() : error;
  }
}
