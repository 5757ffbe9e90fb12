"use strict";

// Shades run from 0, white, to 255, black. Cell (x, y) is byte x * size + y, and y points up.
// The canvas has one pixel a cell: give it its size on the page with CSS.
function paintGrid(canvas, base64Shades, size) {
  const shades = atob(base64Shades);
  const image = new ImageData(size, size);
  image.data.fill(255);
  for (let x = 0; x < size; x++) {
    for (let y = 0; y < size; y++) {
      const pixel = 4 * ((size - 1 - y) * size + x);
      image.data.fill(255 - shades.charCodeAt(x * size + y), pixel, pixel + 3);
    }
  }
  canvas.width = canvas.height = size;
  canvas.style.imageRendering = "pixelated";
  canvas.getContext("2d").putImageData(image, 0, 0);
}
