import { h } from "../shell/index.js";

/** Renders a drawing's tree. Strings become text nodes. */
export function toElements(tree) {
  return Array.isArray(tree) ? h(tree[0], tree[1], ...tree.slice(2).map(toElements)) : tree;
}
