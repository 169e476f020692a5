// Where the server's routes begin. Behind a proxy, or in Home Assistant, that is below some prefix.

export const ROOT = new URL("../../", import.meta.url);
