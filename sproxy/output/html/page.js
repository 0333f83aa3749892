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
(() => {
  const map = document.getElementById("map");
  if (!map) return;
  const nodes = [...map.querySelectorAll(".node")];
  let chosen = null;

  function choose(node) {
    chosen = node === chosen ? null : node;
    const id = chosen?.dataset.id;
    const near = new Set([id]);
    for (const link of map.querySelectorAll("[data-ends]")) {
      const ends = link.dataset.ends.split(" ");
      if (link.classList.toggle("near", ends.includes(id))) ends.forEach((end) => near.add(end));
    }
    for (const each of nodes) each.classList.toggle("near", near.has(each.dataset.id));
    map.classList.toggle("chosen", Boolean(chosen));
  }

  function reveal(node) {
    const picture = map.querySelector(".picture");
    const box = node.getBBox();
    picture.scrollTo(box.x - picture.clientWidth / 2, box.y - picture.clientHeight / 2);
  }

  map.querySelector("svg").addEventListener("click", (event) => {
    choose(event.target.closest(".node"));
  });
  map.querySelector("svg").addEventListener("keydown", (event) => {
    if (event.key === "Enter") choose(event.target.closest(".node"));
  });
  document.getElementById("filter").addEventListener("input", (event) => {
    const name = event.target.value.trim().toLowerCase();
    const node = nodes.find((each) => each.firstChild.textContent.toLowerCase() === name);
    if (node !== chosen) choose(node ?? null);
    if (node) reveal(node);
  });
  reveal(nodes.reduce((one, other) => (other.getBBox().x < one.getBBox().x ? other : one)));
})();
