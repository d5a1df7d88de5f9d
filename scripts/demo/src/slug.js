/** A note's title as a file name. It has a fault, for you or an agent to find. */
export function slug(title) {
  return title.toLowerCase().replace(' ', '-');
}
