"""The page in a real browser, on a real service."""

import math
import re
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from playwright.sync_api import expect

from radar_qc.classification.explain import WORDS
from radar_qc.learning.actions import Label
from radar_qc.volume import Site
from radar_qc_streaming.core.messages import Applied, DeadLetter
from support import feeds
from support.pages import Web
from support.processes import wait_for
from support.servers import free_ports

RADAR = feeds.radar_id(0)
VIEW_KM = 2.04 * 80  # that a picture spans before any zoom
PIXEL = "(canvas, [x, y]) => [...canvas.getContext('2d').getImageData(x * canvas.width, y * canvas.width, 1, 1).data]"


def serve(site, *scans, **variables):
    web = Web(site.serve("--port", 0, **variables), variables.get("RADAR_QC_TOKEN"))
    site.drop_scans(*scans)
    return web


def shown(page, result):
    expect(page.locator(".scopes[aria-busy=false]")).to_have_attribute("data-volume", result.id)


def share_of(east, north):
    return 0.5 + east / VIEW_KM, 0.5 - north / VIEW_KM


def move_to(page, east, north):
    box, (x, y) = page.locator(".frame").first.bounding_box(), share_of(east, north)
    page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])


def picture(page, name="After"):
    return page.get_by_role("img", name=name).evaluate("canvas => canvas.toDataURL()")


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def act(page, name, verb):
    press(page, name)
    press(page.get_by_role("dialog"), verb)


def test_volumes_are_seen_to_arrive_and_the_history_survives_a_kill(site, page):
    (port,) = free_ports(1)
    web = Web(site.serve("--port", port))
    page.goto(web.url)
    expect(page.locator("#verdict")).to_have_text("Waiting for the first volume")
    site.drop_scans(0)
    expect(page.locator(".tile h3")).to_have_text("sim0")
    expect(page.locator(".thumbnail")).not_to_have_attribute("width", "1")
    page.locator(".tile").click()
    shown(page, site.wait_for(1)[0])
    first = picture(page)
    site.drop_scans(1)
    results = site.wait_for(2)
    shown(page, results[1])
    assert picture(page) != first

    page.get_by_label("Time").press("ArrowLeft")
    shown(page, results[0])
    assert picture(page) == first
    press(page, "Play")
    shown(page, results[1])
    press(page, "Pause")

    web.command.kill()
    expect(page.locator("#verdict")).to_have_text("No contact with the service")
    site.serve("--port", port)
    expect(page.locator("#banner")).to_be_hidden()
    page.reload()
    expect(page.locator(".bars > span")).to_have_count(2)
    shown(page, results[1])


def test_each_bin_is_drawn_in_its_place_and_explained(site, page):
    web = serve(site, 0)
    (result,) = site.wait_for(1)
    page.goto(f"{web.url}#/radar/{RADAR}")
    shown(page, result)
    cleaned, scale = site.deployment.cleaned(result), web.json("/api/legend")["dbz"]["colours"]
    dbz = cleaned.volume.sweeps[0].fields["DZ"].decode()
    for ray in range(5, feeds.RAYS, 10):
        gate, bearing = 40 + int(np.nan_to_num(dbz[ray, 40:], nan=-99).argmax()), math.radians(3 * ray + 1.5)
        if dbz[ray, gate] > 0:
            bin, place = (ray, gate), ((gate + 0.5) * math.sin(bearing), (gate + 0.5) * math.cos(bearing))
            drawn = page.get_by_role("img", name="Before").evaluate(PIXEL, share_of(*place))
            assert f"#{bytes(drawn[:3]).hex()}" == scale[int(2 * (dbz[bin] + 32) + 0.5)]

    move_to(page, *place)
    why = page.get_by_role("region", name="Why")
    expect(why).to_contain_text(WORDS[cleaned.sweeps[0].reason[bin]])
    expect(why).to_contain_text(f"DZ{dbz[bin]:.2f}")
    expect(why).to_contain_text(re.compile(r"Rule \d+.*Features.*TDBZ"))

    pictures = [picture(page)]
    for change in (
        partial(press, page, "Removed, by reason"),
        partial(press, page, "Probability"),
        partial(page.get_by_label("Sweep").select_option, label="1.5°"),
        partial(press, page, "Zoom in"),
    ):
        change()
        wait_for(lambda: picture(page) not in pictures)
        pictures.append(picture(page))
    press(page, "Ground map")
    expect(page.locator(".message").last).to_contain_text("no ground map")


def test_a_drawn_label_is_taken_by_the_model_and_can_be_rolled_back(site, page):
    web = serve(site, 0)
    (result,) = site.wait_for(1)
    page.goto(f"{web.url}#/radar/{RADAR}")
    shown(page, result)
    before = site.deployment.state(site.deployment.manifests()[RADAR])
    sweep = site.deployment.cleaned(result).sweeps[0]
    ray, gate = np.unravel_index(np.where(sweep.probability <= 100, sweep.probability, 0)[:, 30:60].argmax(), (120, 30))
    east, north = ((gate + 30.5) * turn(math.radians(3 * ray + 1.5)) for turn in (math.sin, math.cos))
    corners = [(east + x, north + y) for x, y in ((-3, -3), (3, -3), (3, 3), (-3, 3))]  # so gentle that none refuses it

    press(page, "Label a region")
    move_to(page, *corners[0])
    page.mouse.down()
    for corner in corners[1:]:
        move_to(page, *corner)
    page.mouse.up()
    page.get_by_label("Rain", exact=True).check()
    page.get_by_label("Note").fill("the gauge is wet")
    press(page, "Teach")

    log = page.get_by_role("region", name="Operators' actions")
    expect(log).to_contain_text(re.compile("as a region of rain; past volumes: 1 learned.*the gauge is wet"))
    (applied,) = site.events(Applied)
    assert np.array(applied.action.region) == pytest.approx(np.array(corners), abs=0.5)
    assert applied.action.elevation == pytest.approx(0.5)
    after = site.deployment.state(site.deployment.manifests()[RADAR])
    assert after.version > before.version
    assert not np.array_equal(
        after.knowledge.learner.network.coefficients,
        before.knowledge.learner and before.knowledge.learner.network.coefficients,
    )
    in_use = page.get_by_role("region", name="Model versions").locator("li", has_text="in use")
    expect(in_use).to_contain_text(f"v{after.version}")
    expect(page.locator("figcaption").last).to_contain_text("preview with today's model")

    act(page, f"Roll back to version {before.version}", "Roll back")
    expect(log).to_contain_text(f"back at version {before.version}")
    expect(in_use).to_contain_text(f"v{before.version}")
    act(page, "Freeze", "Freeze")
    expect(page.locator(".troubles")).to_contain_text("Learning frozen")
    act(page, "Declare dry", "Teach")
    expect(log).to_contain_text("as dry; past volumes: 1 frozen")
    assert site.events(Applied)[-1].action == Label(result.report.time, result.report.end, rain=False)


def test_markup_in_names_stays_text_and_a_dead_letter_can_be_sent_again_or_dismissed(site, page):
    markup = "<img src=x onerror=alert(1)>"
    web = serve(site)
    site.drop(f"{markup}.uf", replace(feeds.radar(0), site=Site("<i>../<", 40, 8, 0)).uf())
    site.drop(f"{markup}.txt", b"<script>alert(1)</script>")
    site.wait_for(1, DeadLetter)
    page.goto(web.url)
    expect(page.get_by_role("region", name="Dead letters")).to_contain_text(f"{markup}.txt")
    press(page, "Send again")
    expect(page.get_by_role("region", name="Operators' actions")).to_contain_text(
        f"Sent again: {markup}.txt: set aside"
    )
    assert len(site.events(DeadLetter)) == 2
    expect(page.get_by_role("button", name="Send again")).to_have_count(1)
    assert page.locator("main img, main script").count() == 0
    press(page, "Dismiss")
    expect(page.get_by_role("region", name="Dead letters")).to_contain_text("Nothing has been set aside")
    page.locator(".tile").click()
    expect(page.locator("figcaption").first).to_contain_text("<i>../<")
    expect(page.locator(".when")).to_contain_text(f"{markup}.uf")
    assert page.locator("main img, figcaption i").count() == 0


def test_another_page_can_neither_read_nor_act(site, page, tmp_path):
    web = serve(site, 0)
    (tmp_path / "index.html").write_text("<p>Another site</p>")
    attempts = """async ([url, body]) => {
        const outcome = (path, options) => fetch(url + path, options).then((answer) => answer.text(), () => "");
        return [
            await outcome("api/network"),
            await outcome("metrics"),
            await outcome("api/orders", {method: "POST", body, headers: {"content-type": "application/json"}}),
            await outcome("api/orders", {method: "POST", body, mode: "no-cors"}),
        ];
    }"""
    order = f'{{"radar": "{RADAR}", "action": {{"action": "bypass"}}}}'
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as other:
        threading.Thread(target=other.serve_forever, args=(0.05,), daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        assert not any(page.evaluate(attempts, [web.url, order]))
        other.shutdown()
    page.goto(web.url)
    assert all(page.evaluate(attempts, [web.url, order.replace("bypass", "freeze")]))
    assert [type(applied.action).__name__ for applied in site.wait_for(1, Applied)] == ["Freeze"]


def test_the_page_asks_for_the_token_once(site, page):
    page.goto(serve(site, 0, RADAR_QC_TOKEN="open-sesame").url)
    for typed, said in ("wrong", "needs the service's token"), (" open-sesame ", "not accepted"):
        expect(page.get_by_role("dialog")).to_contain_text(said)
        assert page.locator(".tile").count() == 0
        page.get_by_label("Token").fill(typed)
        press(page, "Sign in")
    page.reload()
    expect(page.locator(".tile")).to_have_count(1)
