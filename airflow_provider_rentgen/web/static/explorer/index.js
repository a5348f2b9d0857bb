export const pages = [];
export const menu = [];
