// The token is in sessionStorage, so it ends with the tab. Unlike a cookie, it is never sent on cross-site requests.
const TOKEN_STORAGE_KEY = "seckill.admin.token";
const OPERATOR_STORAGE_KEY = "seckill.admin.operator";

export function getSession() {
  return {
    token: sessionStorage.getItem(TOKEN_STORAGE_KEY) ?? "",
    operator: sessionStorage.getItem(OPERATOR_STORAGE_KEY) ?? "",
  };
}

/** @param {{token: string, operator: string}} session An empty `token` signs out. */
export function setSession({ token, operator }) {
  sessionStorage.setItem(TOKEN_STORAGE_KEY, token);
  sessionStorage.setItem(OPERATOR_STORAGE_KEY, operator);
  dispatchEvent(new Event("session"));
}

export function signOut() {
  setSession({ ...getSession(), token: "" });
}
