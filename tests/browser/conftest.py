"""A real server and a real Chromium. PCVPC_CHROMIUM names the browser if it is not on the path."""

import pytest

from tests.browser.driver import Dashboard, chromium_path, launched, serving


@pytest.fixture(scope="session")
def browser():
    pytest.importorskip("playwright", reason="Playwright is not installed")
    if not chromium_path():
        pytest.skip("Chromium is not installed")
    with launched() as instance:
        yield instance


@pytest.fixture(scope="session")
def address(browser):
    with serving() as url:
        yield url


@pytest.fixture
def dashboard(browser, address):
    """A new tab on Review, with the example drawn."""
    with Dashboard(browser, address) as opened:
        yield opened
        assert opened.page.get_by_test_id("stException").count() == 0
        assert opened.errors == []
