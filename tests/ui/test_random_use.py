"""Seeded random sequences of controls, on every page and every example. PCVPC_RANDOM_STEPS makes them longer."""

import os
import random

import pytest
import streamlit as st

from pcvpc_core.examples import STUDIES
from pcvpc_ui.navigation import PAGES
from tests.ui.app import go_to, started

STEPS = int(os.environ.get("PCVPC_RANDOM_STEPS", "4"))
TEXTS = [
    "",
    "1",
    "3",
    "0.2",
    "-1",
    "1e9",
    "nan",
    "0, 5, 50",
    "10, 90",
    "1; 2",
    "0, 9; 0, 4, 99",
    "WT",
    "x",
    "<b>$x$",
]
KINDS = (
    "selectbox",
    "multiselect",
    "toggle",
    "text_input",
    "number_input",
    "slider",
    "button_group",
    "button",
)


@pytest.fixture
def offered(monkeypatch):
    """Widget key -> its options as values. AppTest knows only their labels."""
    options = {}

    def noting(widget):
        def draw(label, *given, **named):
            options[named.get("key")] = list(given[0] if given else named["options"])
            return widget(label, *given, **named)

        return draw

    for name in ("selectbox", "segmented_control", "pills"):
        monkeypatch.setattr(st, name, noting(getattr(st, name)))
    return options


def operate(widget, options, rng):
    match widget.type:
        case "selectbox" | "button_group" if options:
            choice = rng.choice(options)
            widget.set_value([choice] if isinstance(widget.value, list) else choice)
        case "multiselect":
            widget.set_value(rng.sample(widget.options, min(rng.randrange(3), len(widget.options))))
        case "toggle":
            widget.set_value(not widget.value)
        case "text_input":
            widget.set_value(rng.choice(TEXTS))
        case "number_input" | "slider":
            low, high = widget.min or -5 * (widget.min is None), min(widget.max or 120, 120)
            value = rng.uniform(low, max(low, high))
            widget.set_value(round(value) if isinstance(widget.value, int) else value)
        case "button":
            widget.click()


def open_something(app, rng):
    """Tabs and expanders draw their contents only while they are open."""
    for fold in app.get("expander"):
        if fold.key and rng.random() < 0.5:
            app.session_state[fold.key] = True
    for tabs in app.get("tab_container"):
        if tabs.key:
            app.session_state[tabs.key] = rng.choice([tab.label for tab in tabs.children.values()])


@pytest.mark.parametrize("example", STUDIES)
def test_no_sequence_of_controls_raises(example, offered):
    rng = random.Random(f"{example} {STEPS}")
    app = started()
    app.selectbox(key="example").set_value(example).run()
    history = []
    for page in (*PAGES, PAGES[0]):
        go_to(app, page.lower())
        for _ in range(STEPS):
            open_something(app, rng)
            assert not app.run().exception, history
            widgets = [w for kind in KINDS for w in app.get(kind) if not w.disabled and w.key != "example"]
            if widgets:
                widget = rng.choice(widgets)
                operate(widget, widget.key and offered.get(widget.key), rng)
                history.append((page, widget.label, widget.key))
            app.run()
            assert not app.exception, history
    assert len(history) > STEPS
