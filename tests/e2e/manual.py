"""Reads the README and the pages of the manual."""

import re


def commands_in(page):
    """Those of its shell blocks, without their comments."""
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(), re.S)
    return [line.partition("  #")[0].strip() for block in blocks for line in block.splitlines()]


def anchors_of(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    headings = re.findall(r"(?m)^#+ (.*)", prose)
    return [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
