// The page's address, which holds all that is needed to show the same view again.

const REST_MS = 150; // browsers limit how often an address may change
let timer = null;

export const link = (radar) => `#/radar/${encodeURIComponent(radar)}`;

export function readAddress() {
  clearTimeout(timer);
  const [path, query] = location.hash.split("?");
  return { radar: path.match(/^#\/radar\/([\w.-]+)$/)?.[1], query: Object.fromEntries(new URLSearchParams(query)) };
}

/** Replace the address, without a step for Back. Values that are null are left out. */
export function writeAddress(path, values) {
  const query = String(new URLSearchParams(Object.entries(values).filter(([, value]) => value != null)));
  const here = () => location.hash.split("?")[0] || "#/";
  clearTimeout(timer);
  timer = setTimeout(
    () => here() === path && history.replaceState(null, "", query ? `${path}?${query}` : path),
    REST_MS,
  );
}
