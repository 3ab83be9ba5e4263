// ESLint's recommended rules, and those that keep users' text from becoming markup or code.
const { builtinRules } = require.main.require("eslint/use-at-your-own-risk");

const recommended = [...builtinRules].filter(([, rule]) => rule.meta.docs.recommended);
const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "srcdoc", "write"];

module.exports = [
  {
    files: ["web/*.js"],
    rules: {
      ...Object.fromEntries(recommended.map(([name]) => [name, "error"])),
      "no-undef": "off", // TypeScript knows the browser's globals.
      "no-restricted-properties": ["error", ...markup.map((property) => ({ property }))],
      "no-eval": "error",
      "no-new-func": "error",
      "no-var": "error",
      "prefer-const": "error",
      eqeqeq: "error",
    },
  },
];
