"use strict";
(() => {
  const filter = document.getElementById("filter");
  if (!filter) return;
  const lower = (element) => element.textContent.toLowerCase();
  const tiles = [...document.querySelectorAll(".tile")];
  const groups = [...document.querySelectorAll(".group")].map((element) => ({
    element,
    text: lower(element.querySelector(".shared")),
    members: [...element.querySelectorAll(".members > li")].map((item) => ({
      item,
      text: [...item.querySelectorAll(".name, pre")].map(lower).join("\n"),
    })),
  }));
  const total = groups.reduce((sum, group) => sum + group.members.length, 0);
  const pressed = (tile) => tile.getAttribute("aria-pressed") === "true";

  function apply() {
    const wanted = filter.value.trim().toLowerCase();
    const verdicts = tiles.filter(pressed).map((tile) => tile.dataset.verdict);
    let shown = 0;
    for (const { element, text, members } of groups) {
      const chosen = !verdicts.length || verdicts.includes(element.dataset.verdict);
      const whole = text.includes(wanted);
      let count = 0;
      for (const member of members) {
        const matches = chosen && (whole || member.text.includes(wanted));
        if (member.item.hidden === matches) member.item.hidden = !matches;
        count += matches;
      }
      element.hidden = !count;
      shown += count;
    }
    const visible = groups.filter((group) => !group.element.hidden);
    if (wanted && visible.length <= 3) for (const group of visible) group.element.open = true;
    document.getElementById("shown").value =
      `${shown.toLocaleString("en")} of ${total.toLocaleString("en")}`;
    document.getElementById("none").hidden = shown > 0 || !total;
  }

  filter.addEventListener("input", apply);
  for (const tile of tiles) {
    tile.addEventListener("click", () => {
      tile.setAttribute("aria-pressed", String(!pressed(tile)));
      apply();
    });
  }
  for (const [id, open] of [["unfold", true], ["fold", false]]) {
    document.getElementById(id).addEventListener("click", () => {
      for (const { element } of groups) if (!element.hidden) element.open = open;
    });
  }
  document.querySelector("nav").hidden = false;
  apply();
})();
