// Paths are relative to the repository root, where `make lint-js` runs.
import js from "@eslint/js";
import stylistic from "@stylistic/eslint-plugin";
import globals from "globals";

/**
 * Returns one configuration per layer, which forbids imports from outside that layer and the layers after it.
 * @param {string} root
 * @param {string[]} layers Subdirectories of `root`, highest layer first.
 */
function restrictImports(root, layers) {
  return layers.map((layer, index) => {
    const allowedLayers = layers.slice(index);
    const pattern = {
      regex: String.raw`^(?!(\./|\.\./(${allowedLayers.join("|")})/)[\w-]+\.js$)`,
      message: `A module in ${root}/${layer} may import only from: ${allowedLayers.join(", ")}.`,
    };
    return { files: [`${root}/${layer}/**`], rules: { "no-restricted-imports": ["error", { patterns: [pattern] }] } };
  });
}

export default [
  { ignores: ["**/vendor/", "**/*.min.js", ".seckill/", ".tools/", "dist/"] },
  js.configs.recommended,
  {
    plugins: { "@stylistic": stylistic },
    rules: {
      "@stylistic/max-len": ["error", 120],
      "array-callback-return": "error",
      curly: ["error", "multi-line"],
      eqeqeq: ["error", "smart"],
      "max-lines": ["error", 400],
      "no-eval": "error",
      "no-implied-eval": "error",
      "no-new-func": "error",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "Create DOM nodes instead, so that user input is never parsed as HTML.",
        })),
      ],
      "no-shadow": "error",
      "no-throw-literal": "error",
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  { files: ["static/**", "worker/**"], languageOptions: { globals: globals.browser } },
  { files: [".lint/**", "docs/**", "worker/**", "static/test/**"], languageOptions: { globals: globals.node } },
  ...restrictImports("static/console", ["views", "components", "lib"]),
  ...restrictImports("static/sale", ["views", "i18n", "model", "lib"]),
];
