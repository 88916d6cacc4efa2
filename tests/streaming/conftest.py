import re
import shutil
from contextlib import closing

import pytest

from support.pages import chromium

LOOPBACK = re.compile(r"https?://127\.0\.0\.1:")


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on the PATH")
    from playwright.sync_api import expect

    expect.set_options(timeout=90_000)
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """No script may fail, and no request may leave loopback."""
    problems = []
    options = {"viewport": {"width": 1366, "height": 800}, "timezone_id": "Asia/Bangkok", "ignore_https_errors": True}
    with closing(browser.new_page(**options)) as page:
        page.set_default_timeout(90_000)
        page.on("pageerror", problems.append)
        page.on("request", lambda request: LOOPBACK.match(request.url) or problems.append(request.url))
        yield page
    assert not problems
