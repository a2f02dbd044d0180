/** Where the columns stack, a row opens out of sight, below the map that was tapped. */
if (matchMedia("(max-width: 640px)").matches) {
  requestAnimationFrame(() => document.querySelector(".explained .lead")?.scrollIntoView({ block: "start", behavior: "smooth" }));
}
