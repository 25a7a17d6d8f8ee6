import { createFieldError, renderField, renderForm } from "../components/form.js";
import { ApiError, requestJSON } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { getSession, setSession } from "../lib/session.js";

/** @param {Record<string, any>} values */
async function signIn({ token: inputText, operator = "" }) {
  // Accept a complete SECKILL_ADMIN_TOKEN=... line from an env file as well as the bare token.
  const token = inputText.replace(/^(?:export +)?SECKILL_ADMIN_TOKEN=(['"]?)(.*)\1$/, "$2");
  const invalidTokenError = createFieldError("token", "this is not the admin token");
  if (/[^ -~]/.test(token)) throw invalidTokenError;
  await requestJSON("GET", "/sales", { token }).catch((error) => {
    throw error instanceof ApiError && error.status === 401 ? invalidTokenError : error;
  });
  setSession({ token, operator });
}

export async function renderSignInView() {
  const tokenField = renderField("token", "Admin token", {
    kind: "password",
    required: true,
    hint: "The value of SECKILL_ADMIN_TOKEN. With seckill up, it is in .seckill/env.",
  });
  tokenField.querySelector("input")?.setAttribute("autofocus", "");
  const operatorField = renderField("operator", "Your name (optional)", {
    value: getSession().operator,
    hint: "A sale's report shows it beside what you did.",
  });
  return [
    h(
      "div",
      { class: "card sign-in" },
      renderForm(
        signIn,
        [h("h1", {}, "Sign in"), tokenField, operatorField],
        [h("button", { class: "primary" }, "Sign in")],
      ),
    ),
  ];
}
