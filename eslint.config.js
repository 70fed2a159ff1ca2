import js from '@eslint/js';

const markupSinks = ['innerHTML', 'outerHTML', 'insertAdjacentHTML', 'write'];

export default [
  js.configs.recommended,
  {
    rules: {
      'no-undef': 'off', // tsc knows the browser's names, and checks this.
      'eqeqeq': 'error',
      'max-len': ['error', 120],
      'max-lines-per-function': ['error', 70],
      'no-eval': 'error',
      'no-restricted-properties': ['error', ...markupSinks.map((property) =>
        ({ property, message: 'Names from a recording must stay text; use dom.js.' }))],
      'no-shadow': 'error',
      'no-var': 'error',
      'prefer-const': 'error',
    },
  },
];
