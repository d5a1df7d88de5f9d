/** What any page may ask for. */
export type PageIntent = { type: 'ready' } | { type: 'copy'; text: string };
