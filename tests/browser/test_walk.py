"""Seeded random walks, in which every step must leave the controls, address and figures agreeing.

After each step the page is held against its own address, opened by a newcomer: that session has no
past to go stale. Controls are found on the page, so a new one is walked without being listed here.
`OOD_EXPLORER_WALKS=20x60` takes 20 walks of 60 steps.
"""

import os
import random
from functools import cache
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest

from ood_core import open_study
from ood_ui.navigation import PAGES

WALKS, STEPS = map(int, os.environ.get("OOD_EXPLORER_WALKS", "2x8").split("x"))
STARTS = ("/map?study=fashion&alpha=0.1", "/moons?size=100&steps=30&pane=clusters")
ON_SCREEN = Path(__file__).with_name("on_screen.js").read_text(encoding="utf-8")
MENU = {entry.path: entry for entry in PAGES.values()}
OF_THE_ADDRESS = ("url-", "scene-")  # keys of controls that must write what they are given
POPOVERS = '[data-testid="stPopoverButton"]:enabled:visible'
FEW = 5  # options of a list; those further down train networks


def place(address):
    parts = urlsplit(address)
    return parts.path.lstrip("/"), dict(parse_qsl(parts.query))


@cache
def title(study):
    return open_study(study).manifest.title


def group(path):
    return "study" if MENU[path].of_study else path


class Walk:
    """Each move returns what it did, or None if this page gives it nothing to do."""

    def __init__(self, visitor, newcomer, seed):
        self.visitor, self.newcomer, self.random = visitor, newcomer, random.Random(seed)
        self.log, self.tabs = [f"open {visitor.page.url}"], [visitor.page]
        self.deck = [self.present]  # first, since a hop may never come back to a page that has it
        self.fresh = {}  # what a newcomer sees, by address and open popover
        self.popover = None
        self.unaddressed = set()  # controls that turned out to be no part of the view
        self.left = {}  # each tab's last parameters for each group of pages
        self.check()

    @property
    def page(self):
        return self.visitor.page

    def step(self):
        """Moves are dealt from a shuffled deck, so that a short walk has every kind."""
        while True:
            if not self.deck:
                self.deck = [self.hop, self.hop, self.peek, self.present, self.back, self.reload]
                self.deck += [self.other_tab, self.control, self.control, self.figure, self.unfold]
                self.random.shuffle(self.deck)
            if self.popover is not None or self.page.get_by_role("dialog").count():
                self.popover = None
                self.page.keyboard.press("Escape")
                self.visitor.settle()
            if did := self.deck.pop()():
                self.log.append(did)
                return self.check()

    def check(self):
        shown = self.visitor.settle().page.evaluate(ON_SCREEN)
        path, parameters = place(address := self.page.url)
        self.log.append(f"    {address}")
        self.left[self.page, group(path)] = parameters
        if (view := (address, self.popover)) not in self.fresh:
            self.newcomer.open(address)
            if self.popover is not None:
                self.newcomer.page.locator(POPOVERS).nth(self.popover).click()
            self.fresh[view] = self.newcomer.settle().page.evaluate(ON_SCREEN)
        for part, expected in self.fresh[view].items():
            assert self.addressed(shown[part]) == self.addressed(expected), part
        assert not self.page.get_by_text("stale or mangled").count()
        # And against the address itself, in case a newcomer is misled in the same way.
        if "study" in parameters and "study" in shown["controls"]:
            assert shown["controls"]["study"]["shows"] == [title(parameters["study"])]
        if "alpha" in parameters:
            assert set(map(float, shown["rates"])) <= {float(parameters["alpha"])}

    def addressed(self, part):
        if not isinstance(part, dict):
            return part
        return {key: control for key, control in part.items() if key not in self.unaddressed}

    def by_menu(self):
        here = place(self.page.url)[0]
        kin = [path for path in MENU if group(path) == group(here) and path != here]
        path = self.random.choice(
            kin if kin and self.random.random() < 0.7 else [path for path in MENU if path != here]
        )
        header = self.page.get_by_test_id("stHeader")
        if MENU[path].section:
            header.get_by_text(MENU[path].section, exact=True).last.click()
        self.page.locator('[data-testid^="stTopNav"][href]:visible').filter(
            has_text=MENU[path].title
        ).click()
        self.page.wait_for_url(lambda address: place(address)[0] == path)
        if path not in ("improve", "picture"):  # which take their judge from elsewhere
            assert self.parameters().items() >= self.left.get((self.page, group(path)), {}).items()
        return MENU[path].title

    def parameters(self):
        return place(self.visitor.settle().page.url)[1]

    def hop(self):
        return f"go to {self.by_menu()}"

    def peek(self):
        """One Back undoes one hop."""
        path, parameters = place(self.page.url)
        self.log.append(f"go to {self.by_menu()}")
        self.check()
        self.page.go_back()
        assert self.parameters().items() >= parameters.items() and place(self.page.url)[0] == path
        return "Back"

    def present(self):
        if not self.page.get_by_role("button", name="Present").count():
            return None
        before = self.parameters()
        self.visitor.press("Present")
        self.log.append("Present")
        self.check()
        way = self.random.choice(["Leave", "Back"])
        self.visitor.press("Leave") if way == "Leave" else self.page.go_back()
        assert self.parameters() == before
        return way

    def back(self):
        if not self.page.evaluate("navigation.canGoBack"):
            return None
        self.page.go_back()
        self.left = {}  # an older page may have come back in a new session
        while self.parameters().get("present") and self.page.evaluate("navigation.canGoBack"):
            self.page.go_back()
        return "Back"

    def reload(self):
        self.page.reload()
        self.left = {}
        return "reload"

    def other_tab(self):
        address = self.page.url
        if len(self.tabs) == 1:
            self.tabs.append(self.visitor.new_tab())
            self.visitor.open(address)
            return "open a second tab"
        self.tabs.reverse()
        self.visitor.page = self.tabs[-1]
        self.page.bring_to_front()
        return "change tabs"

    def unfold(self):
        """The browser makes a popover's controls only when it is opened."""
        if not (buttons := self.page.locator(POPOVERS).all()):
            return None
        self.popover = self.random.randrange(len(buttons))
        buttons[self.popover].click()
        return f"open popover {self.popover}"

    def figure(self):
        sliders = self.page.locator(".canvas .rate:visible input").all()
        entries = self.page.locator("button.entry").all()
        if entries and self.random.random() < 0.5:
            (entry := self.random.choice(entries)).click()
            return f"click {entry.get_attribute('data-label')} in the legend"
        if sliders:
            self.random.choice(sliders).fill(str(stop := self.random.randrange(3, 23)))
            return f"slide the rate to {stop - 2}%"
        return None

    def control(self):
        controls = self.page.evaluate(ON_SCREEN)["controls"]
        before = self.parameters()
        for key in self.random.sample(sorted(controls), len(controls)):
            if self.work(self.page.locator(f".st-key-{key}"), controls[key]["kind"]):
                unwritten = self.parameters() == before and not key.startswith(OF_THE_ADDRESS)
                now = self.page.evaluate(ON_SCREEN)["controls"].get(key)
                if unwritten and now != controls[key]:
                    self.unaddressed.add(key)
                return f"change {key} to {now and now['shows']}"
        return None

    def work(self, node, kind):
        if (
            not node.locator(":is(input, button):enabled").count()
            or node.locator("input:disabled").count()
        ):
            return False
        box = node.locator("input").first
        match kind:
            case "stSlider":
                box.press(self.random.choice(["ArrowLeft", "ArrowRight"]))
                self.page.wait_for_timeout(250)  # it waits for more keys before it tells Python
            case "stNumberInput":
                box.fill(self.random.choice(["", "1"]))
                box.press(self.random.choice(["Enter", "Tab"]))
            case "stTextInput":
                box.fill("rate")
                box.press("Enter")
            case "stSelectbox" | "stMultiSelect":
                box.click()
                self.visitor.settle()
                if options := self.page.get_by_role("option").all()[:FEW]:
                    self.random.choice(options).click()
                self.page.keyboard.press("Escape")
            case _:
                choices = "[role=radiogroup] label, label:has(input), button:has(p):enabled"
                self.random.choice(node.locator(choices).all()).click()
        return True


@pytest.mark.parametrize("seed", range(WALKS))
def test_controls_address_and_figures_agree_after_every_step(seed, visit):
    walk = Walk(visit(STARTS[seed % len(STARTS)]), visit("/glossary"), seed)
    try:
        for _ in range(STEPS):
            walk.step()
    finally:
        print(*walk.log, sep="\n")  # pytest shows it for a walk that fails
