// The address after "#" says what is shown, so every view can be bookmarked.

import { given } from "./api.js";

export const currentRoute = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const linkTo = (route) => `#${given(route)}`;

/** The current view with some of its settings changed, back on its first page. */
export const linkWith = (changes) => linkTo({ ...currentRoute(), cursor: null, ...changes });

export function go(link) {
  location.hash = link;
}
