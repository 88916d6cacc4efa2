"""What an operator does on the page, in a browser."""

from radar_qc_streaming.core.messages import Result

SIZES = {360: 740, 1366: 650, 1920: 1080}  # of windows: the height for each width
PIXEL = """(canvas, [x, y]) =>
    [...canvas.getContext('2d').getImageData(x * canvas.width, y * canvas.height, 1, 1).data]"""
VIEW_KM = 2.04 * 80  # that a picture of a small simulated radar spans before any zoom


def expect(locator):
    from playwright import sync_api

    return sync_api.expect(locator)


def resize(page, width):
    page.set_viewport_size({"width": width, "height": SIZES[width]})


def shown(page, result: Result):
    expect(page.locator(".scopes[aria-busy=false]")).to_have_attribute("data-volume", result.id)


def open_radar(page, web, result):
    page.goto(f"{web.url}#/radar/{result.radar}")
    shown(page, result)


def share_of(east, north):
    return 0.5 + east / VIEW_KM, 0.5 - north / VIEW_KM


def move_to(page, east, north):
    frame = page.locator(".scope .frame").first
    frame.scroll_into_view_if_needed()
    box, (x, y) = frame.bounding_box(), share_of(east, north)
    page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])


def picture(page, name="After"):
    return page.get_by_role("img", name=name).evaluate("canvas => canvas.toDataURL()")


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def press(scope, name):
    button(scope, name).click()


def card(page, name):
    return page.get_by_role("region", name=name)


def act(page, name, verb):
    press(page, name)
    press(page.get_by_role("dialog"), verb)


def square(east, north, km=4):
    return [(east + x, north + y) for x, y in ((-km, -km), (km, -km), (km, km), (-km, km))]


def label(page, corners, kind, note="", period="this volume"):
    press(page, "Label a region")
    expect(page.locator(".hint")).to_be_visible()
    move_to(page, *corners[0])
    page.mouse.down()
    for corner in corners[1:]:
        move_to(page, *corner)
    page.mouse.up()
    page.get_by_label(kind, exact=True).check()
    page.get_by_label("Learn from").select_option(label=period)
    page.get_by_label("Note").fill(note)
    press(page, "Teach")
