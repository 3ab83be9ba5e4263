const secondsOnShow = 6;
const box = document.getElementById("box");
let hiding;

function connect() {
  const source = new EventSource("events");
  source.onmessage = (message) => {
    const { text, preview } = JSON.parse(message.data);
    document.getElementById("text").textContent = text;
    document.getElementById("preview").textContent = preview;
    box.hidden = !text && !preview;
    clearTimeout(hiding);
    hiding = setTimeout(() => (box.hidden = true), secondsOnShow * 1000);
  };
  // Browsers give up after some kinds of failure, and a stream must outlast a restart.
  source.onerror = () => {
    source.close();
    setTimeout(connect, 1000);
  };
}

connect();
