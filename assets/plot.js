// Draws a figure with Plotly, keeps the user's zoom across redraws, and reports clicks and bin edits.

const INK = '"#111111"';
const RAIL_HEIGHT = 13;
const NEAR_PIXELS = 8;

export default function ({ data, parentElement, setTriggerValue }) {
  const div = parentElement.querySelector(".plot");
  const ink = getComputedStyle(div).color;
  div.send = setTriggerValue;
  if (div.wanted?.figure === data.figure && div.ink === ink) return;
  div.wanted = data;
  div.ink = ink;
  // One draw at a time, each of the newest figure, so that a slow draw cannot overwrite a later one.
  div.queue = (div.queue ?? load()).then(() => draw(div)).catch(console.error);
}

function load() {
  return import(`${location.origin}/vendor/plotly.min.js`);
}

async function draw(div) {
  const { data, layout, config } = JSON.parse(div.wanted.figure.replaceAll(INK, JSON.stringify(div.ink)));
  const axes = Object.keys(layout).filter((name) => /^[xy]axis/.test(name));
  const frame = JSON.stringify(axes.map((name) => [layout[name].title.text, layout[name].type, name[0] === "x" && layout[name].range]));
  if (frame !== div.frame) div.zoom = {};
  div.frame = frame;
  for (const [name, range] of Object.entries(div.zoom)) Object.assign(layout[name], { range, autorange: false });
  div.style.height = `${layout.height}px`;
  await Plotly.react(div, data, layout, { ...config, doubleClick: false, showTips: false });
  if (!div.listening) listen(div);
  placeRails(div);
  div.dataset.draws = Number(div.dataset.draws ?? 0) + 1;
}

function listen(div) {
  div.listening = true;
  div.on("plotly_click", ({ points, event }) => {
    const pick = excursionNear(div, points[0], event) ?? { meta: points[0].data.meta, index: points[0].pointNumber };
    if (pick.meta?.picks) div.send("pick", { picks: pick.meta.picks, id: pick.meta.ids[pick.index] });
  });
  div.on("plotly_relayout", (change) => {
    for (const name of Object.keys(change).filter((key) => key.includes(".range"))) {
      const axis = name.split(".")[0];
      div.zoom[axis] = [...div._fullLayout[axis].range];
    }
    placeRails(div);
  });
  div.on("plotly_doubleclick", () => {
    div.zoom = {};
    div.queue = div.queue.then(() => draw(div));
  });
  new ResizeObserver(() => div.offsetWidth && div.offsetWidth !== div._fullLayout.width && Plotly.Plots.resize(div)).observe(div);
}

// An excursion's marker usually lies on top of records, and is what a click on it means.
function excursionNear(div, point, event) {
  const box = div.getBoundingClientRect();
  const { xaxis, yaxis } = point;
  for (const trace of div.data) {
    if (trace.marker?.symbol !== "diamond" || trace.xaxis !== xaxis._id) continue;
    const index = trace.x.findIndex((x, i) => NEAR_PIXELS > Math.hypot(
      box.left + xaxis._offset + xaxis.c2p(x) - event.clientX,
      box.top + yaxis._offset + yaxis.c2p(trace.y[i]) - event.clientY,
    ));
    if (index >= 0) return { meta: trace.meta, index };
  }
}

function placeRails(div) {
  div.querySelectorAll(".rail, .edge").forEach((element) => element.remove());
  if (!div.wanted.editable) return;
  for (const { x, y, edges, stratum } of div.layout.meta.rails) {
    const across = div._fullLayout[x.replace("x", "xaxis")];
    const up = div._fullLayout[y.replace("y", "yaxis")];
    const top = up._offset - RAIL_HEIGHT;
    const pixel = (event) => Math.min(Math.max(event.clientX - div.getBoundingClientRect().left - across._offset, 0), across._length);
    // No more digits than a pixel can tell apart.
    const decimals = Math.ceil(-Math.log10(Math.abs(across.p2c(1) - across.p2c(0))));
    const value = (event) => Number(across.p2c(pixel(event)).toFixed(Math.min(Math.max(decimals, 0), 20)));
    const edit = (change) => div.send("edge", { stratum, ...change });

    const rail = overlay(div, "rail", across._offset, top, "Double-click to add a bin edge");
    rail.style.width = `${across._length}px`;
    rail.ondblclick = (event) => edit({ add: value(event) });

    for (const edge of edges.slice(1, -1).filter((at) => across.c2p(at) >= 0 && across.c2p(at) <= across._length)) {
      const handle = overlay(div, "edge", across._offset + across.c2p(edge), top, "Drag to move this edge; double-click to remove it");
      handle.style.setProperty("--reach", `${up._length}px`);
      handle.ondblclick = () => edit({ remove: edge });
      handle.onpointerdown = (press) => {
        const moved = (event) => Math.abs(event.clientX - press.clientX) > 2;
        handle.setPointerCapture(press.pointerId);
        handle.classList.add("held");
        handle.onpointermove = (event) => moved(event) && (handle.style.left = `${across._offset + pixel(event)}px`);
        handle.onpointerup = (event) => {
          handle.onpointermove = handle.onpointerup = null;
          handle.classList.remove("held");
          if (moved(event)) edit({ remove: edge, add: value(event) });
        };
      };
    }
  }
}

function overlay(div, className, left, top, title) {
  const element = Object.assign(document.createElement("div"), { className, title });
  Object.assign(element.style, { left: `${left}px`, top: `${top}px` });
  return div.appendChild(element);
}
