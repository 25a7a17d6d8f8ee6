/** @typedef {Node | string | false | null | undefined} Child */

/** @param {(Child | Child[])[]} children */
function flattenChildren(children) {
  return /** @type {(Node | string)[]} */ (children.flat().filter(Boolean));
}

/**
 * Creates an element, in hyperscript style. String children become text nodes and are never parsed as HTML.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | undefined>} attributes
 * @param {(Child | Child[])[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) node.setAttribute(name, value === true ? "" : String(value));
  }
  node.append(...flattenChildren(children));
  return node;
}

/**
 * @param {Element} currentElement
 * @param {Element} nextElement
 */
function patchChildren(currentElement, nextElement) {
  const children = [...nextElement.childNodes];
  if (children.length !== currentElement.childNodes.length) {
    currentElement.replaceChildren(...children);
    return;
  }
  children.forEach((child, i) => {
    const currentChild = currentElement.childNodes[i];
    if (currentChild.isEqualNode(child)) return;
    const hasSameAttributes =
      currentChild instanceof Element &&
      child instanceof Element &&
      currentChild.cloneNode().isEqualNode(child.cloneNode());
    if (hasSameAttributes && currentChild.tagName !== "BUTTON") patchChildren(currentChild, child);
    else currentChild.replaceWith(child);
  });
}

/**
 * Patches only the child nodes of `parent` that differ. This preserves focus, selection and scroll position, and
 * avoids repeated screen reader announcements. A button with equal attributes and text keeps its previous listener.
 * @param {Element} parent
 * @param {(Child | Child[])[]} children
 */
export function updateChildren(parent, ...children) {
  const nextElement = /** @type {Element} */ (parent.cloneNode());
  nextElement.append(...flattenChildren(children));
  patchChildren(parent, nextElement);
}

/** @param {string} selector */
export function getElement(selector) {
  const element = document.querySelector(selector);
  if (!(element instanceof HTMLElement)) throw new Error(`no HTML element matches the selector ${selector}`);
  return element;
}

/**
 * @param {string} label
 * @param {() => unknown} onClick
 * @param {Record<string, string | boolean>} [attributes]
 */
export function renderButton(label, onClick, attributes) {
  const node = h("button", { type: "button", ...attributes }, label);
  node.addEventListener("click", onClick);
  return node;
}

/**
 * @param {string} label
 * @param {[value: string, text: string][]} options
 * @param {() => unknown} onChange
 */
export function renderSelect(label, options, onChange) {
  const select = h(
    "select",
    { "aria-label": label },
    options.map(([value, text]) => h("option", { value }, text)),
  );
  select.addEventListener("change", onChange);
  return select;
}

/**
 * Returns one link per target, with aria-current on the link to `currentHref`.
 * @param {[href: string, text: string][]} targets
 * @param {string} currentHref
 */
export function renderNavLinks(targets, currentHref) {
  return targets.map(([href, text]) => h("a", { href, "aria-current": href === currentHref && "page" }, text));
}
