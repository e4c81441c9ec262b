"use strict";
const $ = (id) => document.getElementById(id);
const POLL_MILLISECONDS = 400;
let timer, previews = 0, shownResult;

async function ask(address, body) {
  const response = await fetch(address, body && { method: "POST", body }).catch(() => {
    throw new Error("No answer. Check that mrmc ui is still running, and choose the file again if it has changed.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function reporting(action) {
  return (event) => action(event).catch((error) => { $("problem").textContent = error.message; });
}

function filledForm() {
  const data = new FormData($("settings"));
  if ($("pasted").value.trim()) data.set("table", new File([$("pasted").value], "pasted.tsv"));
  return data;
}

const showCommand = reporting(async () => {
  const names = [...filledForm()].map(([name, value]) => [name, value.name ?? value]);
  const turn = ++previews;
  const { command } = await ask("command", new URLSearchParams(names));
  if (turn !== previews) return;
  $("command").textContent = command;
  $("problem").textContent = "";
});

function showResult(number, files) {
  const folder = `runs/${number}/result`;
  $("download").href = `${folder}.zip`;
  $("open").href = $("report").src = `${folder}/report.html`;
  $("files").replaceChildren(...files.map((name) => {
    const item = document.createElement("li");
    item.append(Object.assign(document.createElement("a"), { href: `${folder}/${name}`, target: "_blank", textContent: name }));
    return item;
  }));
  shownResult = number;
}

const refresh = reporting(async () => {
  const runs = await ask("runs");
  if (!runs.length) return;
  if ($("number").length !== runs.length) {
    $("number").replaceChildren(...runs.map((_, place) => new Option(`Run ${place + 1}`, place + 1, false, true)));
  }
  const number = $("number").value, run = runs[number - 1], busy = runs.at(-1).state === "running";
  $("run").hidden = false;
  $("state").textContent = run.state;
  $("busy").hidden = run.state !== "running";
  $("log").textContent = `$ ${run.command}\n${run.log}`;
  $("log").scrollTop = $("log").scrollHeight;
  $("begin").disabled = busy;
  $("cancel").disabled = !busy;
  $("result").hidden = run.state !== "done";
  if (run.state === "done" && shownResult !== number) showResult(number, run.files);
  clearTimeout(timer);
  if (busy) timer = setTimeout(refresh, POLL_MILLISECONDS);
});

// The table is whichever came last: the file or the pasted cells.
$("table").oninput = () => { $("pasted").value = ""; };
$("pasted").oninput = () => { $("table").value = ""; };
$("settings").oninput = showCommand;
$("settings").onreset = () => setTimeout(showCommand);
$("settings").onsubmit = reporting(async (event) => {
  event.preventDefault();
  ++previews;
  $("problem").textContent = "";
  $("begin").disabled = true;
  await ask("runs", filledForm()).finally(() => { $("begin").disabled = false; });
  await refresh();
  $("run").scrollIntoView({ block: "nearest" });
});
$("cancel").onclick = reporting(async () => {
  await ask(`runs/${$("number").length}/cancel`, new URLSearchParams());
  await refresh();
});
$("number").onchange = refresh;
showCommand();
refresh();
