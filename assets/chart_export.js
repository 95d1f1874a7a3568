// PNG and SVG downloads for every Plotly chart, in the app and in reports.
// A download is laid out afresh in a system font on white, so that it is whole outside the app and in any theme.
if (!window.strokeLabChartExport) {
  window.strokeLabChartExport = true;
  const FONT = { family: "Arial, Helvetica, sans-serif", color: "#33414D" };
  const LINE_COLOUR = "#D9E1E8";
  const PNG_SCALE = 3;
  const PADDING = 16; // pixels

  const restyle = (node) => {
    for (const [key, value] of Object.entries(node)) {
      if (/(grid|zeroline|line|tick)color$/.test(key)) node[key] = LINE_COLOUR;
      else if (key.endsWith("font")) node[key] = { ...value, ...FONT };
      else if (value && typeof value === "object") restyle(value);
    }
  };

  // Plotly fits labels flush with the edge, where a slightly wider font would clip them, so the SVG gets a border.
  const renderSvg = async (chart) => {
    const layout = JSON.parse(JSON.stringify(chart.layout));
    restyle(layout.template?.layout ?? {});
    Object.assign(layout, { font: { ...layout.font, ...FONT }, paper_bgcolor: "white", plot_bgcolor: "white" });
    const { width, height } = chart._fullLayout;
    const text = await Plotly.toImage({ data: chart.data, layout }, { format: "svg", imageDataOnly: true, width, height });
    const svg = new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
    const box = { x: -PADDING, y: -PADDING, width: width + 2 * PADDING, height: height + 2 * PADDING };
    const background = document.createElementNS(svg.namespaceURI, "rect");
    for (const [name, value] of Object.entries({ ...box, fill: "white" })) background.setAttribute(name, value);
    svg.prepend(background);
    svg.setAttribute("viewBox", Object.values(box).join(" "));
    svg.setAttribute("width", box.width);
    svg.setAttribute("height", box.height);
    return new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" });
  };

  const rasterize = async (svgUrl) => {
    const [image, canvas] = [Object.assign(new Image(), { src: svgUrl }), document.createElement("canvas")];
    await image.decode();
    Object.assign(canvas, { width: PNG_SCALE * image.width, height: PNG_SCALE * image.height });
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    return URL.createObjectURL(await new Promise((resolve) => canvas.toBlob(resolve)));
  };

  const download = async (chart, format) => {
    const svgUrl = URL.createObjectURL(await renderSvg(chart));
    const link = document.createElement("a");
    link.href = format === "png" ? await rasterize(svgUrl) : svgUrl;
    link.download = `${chart._context.toImageButtonOptions.filename}.${format}`;
    link.click();
  };

  // Plotly rebuilds its toolbar at each redraw, and Streamlit cannot pass it a button, so they are added on approach.
  const addButtons = (event) => {
    const chart = event.target.closest?.(".js-plotly-plot");
    const original = chart?.querySelector(".modebar-btn[data-title^='Download plot']:not([hidden])");
    if (!original) return;
    for (const format of ["png", "svg"]) {
      const button = document.createElement("button");
      Object.assign(button, { type: "button", className: "modebar-btn", textContent: format.toUpperCase() });
      button.setAttribute("aria-label", `Download as ${format.toUpperCase()}`);
      button.style.cssText = "font: 600 11px Arial, sans-serif; color: #7D8A96; width: auto";
      button.addEventListener("click", () => download(chart, format));
      original.before(button);
    }
    original.hidden = true;
    original.style.display = "none";
  };
  addEventListener("pointerover", addButtons, true);
  addEventListener("focusin", addButtons, true);
}
