"""How quickly the HTML page of a bundle answers, in headless Chromium; and its screenshots.

Usage: .venv/bin/python bench/page_speed.py BUNDLE [--screenshots DIR] [TRIAGE_OPTIONS...]
"""

import argparse
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

TOOL = Path(__file__).resolve().parents[1] / "build/tvtriage"
NEXT_FRAME = "() => new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def measure(page: Page, path: Path) -> None:
    def timed(name: str, action: Callable[[], object]) -> None:
        start = time.perf_counter()
        action()
        page.evaluate(NEXT_FRAME)
        print(f"{name}: {(time.perf_counter() - start) * 1e3:.0f} ms")

    timed("load", lambda: page.goto(path.as_uri()))
    timed("filter", lambda: page.select_option("#outcome", "failed"))
    timed("all again", lambda: page.select_option("#outcome", "all"))
    timed("sort", lambda: page.get_by_role("button", name="Time per run").dispatch_event("click"))
    timed("open", lambda: page.locator("#rows button").first.dispatch_event("click"))


def take_screenshots(page: Page, path: Path, folder: Path) -> None:
    page.goto(path.as_uri())
    page.wait_for_timeout(500)
    page.screenshot(path=folder / "light.png")
    page.emulate_media(color_scheme="dark")
    page.screenshot(path=folder / "dark.png", full_page=True)
    page.locator("#causes button").first.click()
    page.screenshot(path=folder / "candidate.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle")
    parser.add_argument("--screenshots", type=Path)
    options, rest = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path, start = Path(folder, "report.html"), time.perf_counter()
        path.write_bytes(
            subprocess.check_output([TOOL, "triage", options.bundle, "--format", "html", *rest])
        )
        print(f"write: {time.perf_counter() - start:.1f} s, {path.stat().st_size / 1e6:.1f} MB")
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
        page = browser.new_page(viewport={"width": 1070, "height": 1010})
        measure(page, path)
        if options.screenshots:
            take_screenshots(page, path, options.screenshots)


if __name__ == "__main__":
    main()
