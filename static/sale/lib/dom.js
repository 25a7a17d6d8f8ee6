/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} elementClass
 */
export function getElement(id, elementClass) {
  const element = document.getElementById(id);
  if (!(element instanceof elementClass)) throw new Error(`no ${elementClass.name} has the id ${id}`);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tagName
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function createElement(tagName, properties, ...children) {
  const element = Object.assign(document.createElement(tagName), properties);
  element.append(...children);
  return element;
}

/**
 * Sets the element's text, and hides the element if `text` is empty.
 * Unchanged text is not rewritten, so that a screen reader does not announce it again.
 * @param {HTMLElement} element
 * @param {string} text
 */
export function setContent(element, text) {
  if (element.textContent !== text) element.textContent = text;
  element.hidden = !text;
}

/**
 * Calls `setContent` for the element with this id.
 * @param {string} id
 * @param {string} text
 */
export function setText(id, text) {
  setContent(getElement(id, HTMLElement), text);
}

/**
 * Sets a link's text and href, and hides the link if `text` or `url` is empty.
 * @param {string} id
 * @param {string} text
 * @param {string | undefined} url
 */
export function setLink(id, text, url) {
  setText(id, url ? text : "");
  if (url) getElement(id, HTMLAnchorElement).href = url;
}

/**
 * @param {string} id
 * @param {boolean} isVisible
 */
export function setVisible(id, isVisible) {
  getElement(id, HTMLElement).hidden = !isVisible;
}

/**
 * @param {string} id
 * @param {() => void} listener
 */
export function addClickListener(id, listener) {
  getElement(id, HTMLElement).addEventListener("click", listener);
}
