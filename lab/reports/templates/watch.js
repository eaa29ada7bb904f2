// Ask for the page again, and swap it in once its pictures are ready, so that nothing flickers.
const PERIOD_MS = 500;
const badge = document.getElementById("status");
let version = "";

async function swapIn(html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  const main = document.adoptNode(page.querySelector("main"));
  await Promise.allSettled([...main.querySelectorAll("img")].map((image) => image.decode()));
  document.querySelector("main").replaceWith(main);
  document.title = page.title;
}

async function refresh() {
  const response = await fetch(".", { headers: { "If-None-Match": version } });
  if (response.status === 304) return;
  if (!response.ok) throw new Error(response.statusText);
  await swapIn(await response.text());
  version = response.headers.get("ETag");
}

async function follow() {
  if (!document.hidden) {
    const isLost = await refresh().then(() => false, () => true);
    badge.textContent = isLost ? "Out of date: vlplab watch is not answering" : "Live";
    badge.classList.toggle("lost", isLost);
  }
  setTimeout(follow, PERIOD_MS);
}

follow();
