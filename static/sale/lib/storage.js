// sessionStorage access, for state that must survive a reload or a redirect to the login or checkout page.
// If the browser blocks site data, every access throws, and the page runs without persistence.

/** @param {string} key */
export function readStorage(key) {
  try {
    return sessionStorage.getItem(`seckill.${key}`) ?? "";
  } catch {
    return "";
  }
}

/**
 * @param {string} key
 * @param {string} value
 */
export function writeStorage(key, value) {
  try {
    sessionStorage.setItem(`seckill.${key}`, value);
  } catch {
    // Storage is blocked or full, so `value` is not persisted.
  }
}
