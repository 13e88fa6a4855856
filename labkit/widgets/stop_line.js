// The page's end of a StopLine. It answers each ping, and while pings come it floats a Stop button
// over the page, which stays in reach when the panel is scrolled away or its output is cleared.

const HIDE_AFTER_MS = 3000;
const STYLE = `
  position: fixed; left: 24px; bottom: 48px; z-index: 10000; padding: 12px 24px; border: none;
  border-radius: 4px; background: #d32f2f; color: white; font: bold 16px sans-serif;
  cursor: pointer;`;

function initialize({ model }) {
  const page = String(performance.timeOrigin); // a reloaded page is another page
  const button = document.createElement("button");
  let hiding;

  const stop = () => model.send({ event: "click" });
  const hide = () => button.remove();
  const stopIfRunning = () => button.isConnected && stop();

  button.textContent = "Stop the rig";
  button.style.cssText = STYLE;
  button.addEventListener("click", stop);
  window.addEventListener("pagehide", stopIfRunning);

  model.on("msg:custom", (message) => {
    clearTimeout(hiding);
    if (message.event !== "ping") return hide();
    if (!button.isConnected) document.body.append(button);
    hiding = setTimeout(hide, HIDE_AFTER_MS);
    model.send({ event: "answer", sent_s: message.sent_s, page });
  });

  return () => {
    hide();
    window.removeEventListener("pagehide", stopIfRunning);
  };
}

export default { initialize, render() {} };
