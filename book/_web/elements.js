// A new element. Strings among the children become text, and never markup.
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// The controls under `root`, by their `name` attribute.
export const named = (root) => Object.fromEntries(all("[name]", root).map((each) => [each.name, each]));

// An address within the site, which may lie under any sub-path.
export const inSite = (path) => new URL(document.documentElement.dataset.content_root + path, location.href);
