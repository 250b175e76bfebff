"""The Markdown report, and the HTML page in headless Chromium."""

import json
import shutil

import pytest
from harness import ROOT, Machine
from markdown_it import MarkdownIt
from playwright.sync_api import expect, sync_playwright

NASTY = '</script><img src=x onerror="window.ran=1"> ``` `` ${1} <!-- [a](b) *c* \x1b[31mred\x07'
AS_SHOWN = NASTY.replace("\x1b", "\\x1b").replace("\x07", "\\x07")
DECIDING = "Threadgroup memory size ({}) exceeds the maximum threadgroup memory allowed (32768)"
pytestmark = pytest.mark.xdist_group("pages")


def events_of(count):
    yield {"event": "task", "task_key": 1, "name": NASTY, "target": {"kind": "metal"}}
    for number in range(1, count + 1):
        size = 8192 * (number * 7 % 6 + 1)
        launch = {"kernel": "k", "block": [32, 1, 1]}
        files = {
            "config.txt": f"tile = {size}",
            "source/device.metal": f"kernel void k() {{ threadgroup char a[{size}]; }} // {NASTY}",
        }
        yield {
            "event": "candidate",
            "candidate": str(number),
            "task_key": 1,
            "time": number,
            "files": files,
            "launches": [launch],
        }
        error = {"files": {"error.txt": f"{NASTY}\n````\n{DECIDING.format(size)}\n"}}
        result = error if size > 32768 else {"run_seconds": [1 / number]}
        yield {"event": "result", "candidate": str(number), "time": number + 0.5, **result}


@pytest.fixture(scope="module")
def nasty(tmp_path_factory):
    return Machine(tmp_path_factory.mktemp("nasty")).capture_events(events_of(120))


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)


@pytest.fixture
def open_page(browser):
    context, trouble = browser.new_context(offline=True), []

    def open_it(machine, name):
        path = machine.folder / "report.html"
        path.write_text(machine.run("triage", name, "--format", "html").stdout)
        page = context.new_page()
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request))
        page.goto(path.as_uri())
        return page

    yield open_it
    context.close()
    assert trouble == []


def test_the_page_by_keyboard_alone(nasty, open_page):
    page = open_page(nasty.machine, "run.tvt")
    expect(page.locator("h1")).to_have_text(
        "A kernel needs more on-chip memory than the device allows"
    )
    expect(page.locator("summary")).to_contain_text("40 of 120")
    expect(page.locator("#plots canvas")).to_have_attribute(
        "aria-label", "shared_bytes of each candidate, for memory-limit-overflow; limit: 32,768"
    )

    def tab_to(text):
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.textContent").startswith(text):
                return
        pytest.fail(f"Tab never reaches {text}")

    tab_to("all")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#position")).to_have_text("1 to 40 of 40")
    tab_to("Number")
    page.keyboard.press("Enter")
    tab_to("119")
    page.keyboard.press("Enter")
    expect(page.locator("dialog mark")).to_have_text(DECIDING.format(49152))
    error, config, source = page.locator("dialog pre").all_text_contents()
    assert (error.splitlines()[0], config) == (AS_SHOWN, "tile = 49152")
    assert source.endswith(AS_SHOWN)
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_be_hidden()
    assert page.locator("#rows td").nth(1).text_content() == AS_SHOWN
    assert (page.locator("img").count(), page.evaluate("window.ran")) == (0, None)


def test_both_colour_schemes_reach_the_charts(nasty, open_page):
    page = open_page(nasty.machine, "run.tvt")
    page.locator("#plots canvas").scroll_into_view_if_needed()
    has_colour = """colour => {
        const canvas = document.querySelector("#plots canvas");
        const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
        copy.drawImage(canvas, 0, 0);
        const {data} = copy.getImageData(0, 0, canvas.width, canvas.height);
        return data.join().includes(colour);
    }"""
    for scheme, failures in (("light", "209,65,12,255"), ("dark", "255,123,71,255")):
        page.emulate_media(color_scheme=scheme)
        page.wait_for_timeout(500)
        assert page.evaluate(has_colour, failures)


def test_the_page_leads_with_the_tasks_and_charts_only_those_with_trials(machine, open_page):
    times = {"conv": [0.003, 0.001, 0.002], "dense": [0.5], "softmax": []}
    events = [{"event": "task", "task_key": name, "name": name} for name in times]
    for name, trials in times.items():
        for seconds in trials:
            events.append({"event": "candidate", "candidate": seconds * 1e3, "task_key": name})
            events.append({"event": "result", "candidate": seconds * 1e3, "run_seconds": [seconds]})
    machine.capture_events(events)
    page = open_page(machine, "run.tvt")
    expect(page.locator("section").first).to_have_id("tasks")
    rows = page.locator("#tasks tbody tr")
    expect(rows).to_contain_text(["candidate 2", "candidate 4", "no trials"])
    expect(page.locator("#trials h3")).to_have_text(["conv: 0 of 3 failed"])


def test_a_log_gives_a_page_and_a_report(machine, open_page):
    typed = NASTY.partition(" \x1b")[0]  # Colour codes are taken off a log's lines.
    (machine.folder / "a.log").write_text(
        f"Traceback (most recent call last):\nValueError: {typed}\n"
    )
    (finding,) = machine.json("triage", "a.log")["findings"]
    line = finding["evidence"][0]["text"]
    assert "</script><img" in line
    assert line in open_page(machine, "a.log").locator("#causes pre").text_content()
    tokens = MarkdownIt().parse(machine.run("triage", "a.log", "--format", "markdown").stdout)
    assert any(line in token.content for token in tokens if token.type == "fence")


def test_the_markdown_is_a_bug_report_in_which_text_stays_text(nasty):
    text = nasty.machine.run("triage", "run.tvt", "--format", "markdown").stdout
    tokens = MarkdownIt().parse(text)
    headings = [
        tokens[i + 1].content
        for i, token in enumerate(tokens)
        if token.tag == "h3" and token.nesting == 1
    ]
    assert headings == [
        "Expected behaviour",
        "Actual behaviour",
        "Environment",
        "Steps to reproduce",
        "Cause and evidence",
        "Tasks",
        "Candidate 4",
    ]
    blocks = [token.content for token in tokens if token.type == "fence"]
    assert f"{AS_SHOWN}\n````\n{DECIDING.format(40960)}\n" in blocks
    inline = [child for token in tokens for child in token.children or []]
    assert {child.type for child in inline} == {"text", "code_inline"}
    assert any(f"in {AS_SHOWN}, all 40 failures" in child.content for child in inline)
    assert not [token for token in tokens if token.type == "html_block"]


def test_the_markdown_stays_under_30000_characters(machine):
    events = [{"event": "task", "task_key": 1}]
    for number in range(60):
        long = "".join(f"\x01 line {each} of filler\n" for each in range(3000))
        error = f"{long}OSError: m.so: undefined symbol: {'s' * 300}{number}\n{long}"
        files = {"error.txt": error, "config.txt": long, "ir.py": "`" * 50_000}
        events.append({"event": "candidate", "candidate": str(number), "task_key": 1})
        events.append({"event": "result", "candidate": str(number), "files": files})
    machine.capture_events(events)
    text = machine.run("triage", "run.tvt", "--format", "markdown").stdout
    assert len(text) < 30_000
    assert "undefined symbol: sss" in text.partition("### Candidate 1")[2]
    assert text.endswith(f"Written by {machine.run('--version').stdout.strip()}.\n")


def test_the_page_of_causes_is_current(machine):
    page = machine.run("explain", "--format", "markdown").stdout
    assert page == (ROOT / "docs/causes.md").read_text(), "run: tvtriage explain --format markdown"
    assert len(
        json.loads(machine.run("explain", "--format", "json").stdout)["causes"]
    ) == page.count("\n## ")
