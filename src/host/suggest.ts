const SHOWN = 8;

/** The known names most like a wrong one, as a sentence. Nothing when no name is known. */
export function didYouMean(wrong: string, known: string[]): string | undefined {
  if (known.length === 0) return undefined;
  const wanted = pairsOf(wrong);
  const nearest = known
    .map((name) => ({ name, shared: [...pairsOf(name)].filter((pair) => wanted.has(pair)).length }))
    .sort((a, b) => b.shared - a.shared || a.name.length - b.name.length)
    .slice(0, SHOWN)
    .map(({ name }) => name);
  return `Use one of: ${nearest.join(', ')}${known.length > SHOWN ? `, or ${known.length - SHOWN} others` : ''}.`;
}

function pairsOf(name: string): Set<string> {
  const text = name.slice(0, 128).toLowerCase();
  return new Set(Array.from({ length: text.length - 1 }, (_, index) => text.slice(index, index + 2)));
}
