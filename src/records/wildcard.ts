/** Whether the text is these parts in order, with anything between them. It never backtracks. */
export function fitsParts(text: string, [first = '', ...rest]: string[]): boolean {
  const last = rest.pop();
  if (last === undefined) return text === first;
  let from = first.length;
  for (const part of rest) {
    const at = text.indexOf(part, from);
    if (at === -1) return false;
    from = at + part.length;
  }
  return text.startsWith(first) && text.endsWith(last) && from + last.length <= text.length;
}
