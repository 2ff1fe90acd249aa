#include "workflow/report/html.hpp"

#include <fmt/format.h>

#include "workflow/output/base64.hpp"

namespace dapple {
namespace {

constexpr std::string_view style = R"css(
body { font: 16px/1.45 system-ui, sans-serif; color: #141414; background: #fff; max-width: 1320px; margin: 0 auto;
       padding: 0 24px 48px; overflow-wrap: anywhere; }
h1 { margin-bottom: 0; }
h2 { font-size: 1.15em; border-bottom: 1px solid #ddd; margin-top: 1.6em; }
img, svg { max-width: 100%; }
figure { margin: 0; }
figcaption { font-weight: 600; }
figcaption code, .note { font-weight: normal; color: #555; }
code, pre { font: 14px/1.45 ui-monospace, monospace; white-space: pre-wrap; }
th { text-align: left; vertical-align: baseline; padding-right: 1.5em; font-weight: 600; min-width: 7em; }
summary { cursor: pointer; margin-top: 1em; }
.warning { background: #fff3cd; border-left: 4px solid #c98a00; padding: 8px 12px; }
.controls { display: flex; gap: 12px; align-items: center; }
.controls button { width: 5em; }
.controls input { flex: 1; }
.controls output { width: 20em; font-variant-numeric: tabular-nums; }
.plots { display: flex; flex-wrap: wrap; gap: 16px 24px; }
.plots figure { width: 640px; max-width: 100%; }
svg { font-size: 13px; overflow: visible; }
svg .grid { stroke: #e4e4e4; }
svg .frame { fill: none; stroke: #141414; }
svg .curve { fill: none; stroke: #1e5ab4; stroke-width: 1.5; stroke-linecap: round; stroke-linejoin: round; }
svg .cursor { stroke: #c98a00; }
)css";

// The slider shows one of the pictures, and moves a cursor over each plot against time. A page from a file
// cannot fetch, so it follows a run by loading itself again.
constexpr std::string_view script = R"js(
const slider = document.getElementById("slider"), play = document.getElementById("play");
const pictures = document.querySelectorAll("#pictures img");
let timer = 0;
function show() {
  const picture = pictures[slider.value];
  for (const other of pictures) other.hidden = other !== picture;
  document.getElementById("time").textContent = picture.alt;
  for (const cursor of document.querySelectorAll(".cursor")) {
    cursor.setAttribute("transform", `translate(${cursor.dataset.width * picture.dataset.share})`);
    cursor.setAttribute("visibility", "visible");
  }
}
function advance() {
  slider.value = (slider.valueAsNumber + 1) % pictures.length;
  show();
}
if (slider) {
  slider.oninput = show;
  play.onclick = () => {
    timer = timer ? clearInterval(timer) : setInterval(advance, Math.max(60, 4000 / pictures.length));
    play.textContent = timer ? "Pause" : "Play";
  };
  show();
}
const follow = document.getElementById("follow");
if (follow) {
  setInterval(() => {
    const isInUse = timer || (slider && slider.value !== slider.max) || document.querySelector("details[open]");
    if (!isInUse && !document.hidden) location.reload();
  }, 1000 * follow.dataset.seconds);
}
)js";

}  // namespace

std::string escaped(std::string_view text) {
    std::string html;
    for (const char byte : text) {
        switch (byte) {
            case '&': html += "&amp;"; break;
            case '<': html += "&lt;"; break;
            case '>': html += "&gt;"; break;
            case '"': html += "&quot;"; break;
            default: html += byte;
        }
    }
    return html;
}

std::string png_address(std::string_view bytes) {
    std::string address = "data:image/png;base64,";
    append_base64(std::as_bytes(std::span(bytes)), address);
    return address;
}

std::string whole_page(std::string_view title, std::string_view body) {
    return fmt::format(R"html(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>{}</title>
<style>{}</style>
</head>
<body>
{}<script>{}</script>
</body>
</html>
)html",
                       escaped(title), style, body, script);
}

}  // namespace dapple
