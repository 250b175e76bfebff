"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const [NUMBER, TASK, OUTCOME, MOMENT, SECONDS] = [0, 1, 2, 3, 4];
const [PASSED, UNFINISHED] = [-1, -2];

const byId = (id) => document.getElementById(id);
const withCommas = (number) => number.toLocaleString("en-US");

// The only way in which text reaches the page: as text nodes, with control characters spelt out.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  const spelt = (code) => "\\x" + code.charCodeAt(0).toString(16).padStart(2, "0");
  for (const child of children) {
    made.append(typeof child === "string"
      ? child.replace(/\r\n/g, "\n").replace(/[\0-\x08\x0b-\x1f\x7f-\x9f]/g, spelt) : child);
  }
  return made;
}

function section(id, ...children) {
  byId(id).hidden = false;
  byId(id).append(...children);
}

function outcomeName(outcome) {
  return outcome >= 0 ? data.findings[outcome].cause : outcome === PASSED ? "passed" : "unfinished";
}

function colourName(outcome) {
  return outcome >= 0 ? `--cause-${Math.min(outcome, 4)}` : `--${outcomeName(outcome)}`;
}

function labelled(outcome) {
  const dot = element("span", {className: "dot"});
  dot.style.background = `var(${colourName(outcome)})`;
  return element("span", {}, dot, outcomeName(outcome));
}

function duration(seconds) {
  if (seconds === null) return "";
  const [scale, unit] = seconds >= 1 ? [1, "s"] : seconds >= 1e-3 ? [1e3, "ms"] : [1e6, "µs"];
  return `${Number((seconds * scale).toPrecision(3))} ${unit}`;
}

function clock(seconds) {
  if (seconds === null) return "";
  if (seconds < 60) return `${Math.max(0, seconds).toFixed(1)} s`;
  const whole = Math.round(seconds);
  const pair = (number) => String(Math.floor(number) % 60).padStart(2, "0");
  return `${Math.floor(whole / 3600)}:${pair(whole / 60)}:${pair(whole)}`;
}
