"""The demo as a newcomer meets it: the installed command, with nothing set up, in Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from heedful.bot.demo import CUSTOMER, LUNCH, MARKETING, OWNER, SUPPORT
from tests.console.served import KEYS, act, link_of, without
from tests.support.running import Rig

expect.set_options(timeout=30_000)


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path) as rig:
        without(rig, "TELEGRAM_BOT_TOKEN", *KEYS)
        rig.config.write_text("[console]\nport = 0")
        rig.start()
        yield rig


@pytest.fixture
def page(rig):
    """It fails on any error in the browser, and on any request to another host."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed; run .ci/install-chromium")
    # Not for the whole session, since Playwright keeps an event loop running in this thread.
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        link, faults = link_of(rig), []
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on("request", lambda sent: sent.url.startswith(link.partition("?")[0]) or faults.append(sent.url))
        page.goto(link)
        yield page
    assert not faults


def row(page, chat):
    return page.locator(f'.circle [data-open="{chat}"]')


def test_one_button_shows_what_focus_does(page, rig):
    expect(page.locator("#model")).to_have_text("Stand-in, not a model")
    expect(page.locator("#intro")).to_contain_text("ANTHROPIC_API_KEY")
    row(page, CUSTOMER).click()
    page.get_by_role("button", name="Make five chats talk at once").click()
    message = page.locator(".message").first
    expect(message.locator(".state")).to_have_text("pending")
    expect(message).to_contain_text("the mind is busy with")
    expect(row(page, LUNCH)).to_contain_text("chatter, read in batches · due in")
    # The row that holds the keyboard's focus moves with the rest.
    row(page, CUSTOMER).focus()
    expect(page.locator(".circle b:not(.focus b)")).to_have_text(
        ["Support", "A customer", "Lunch", "You, the owner", "Marketing"]
    )
    expect(row(page, CUSTOMER)).to_be_focused()
    expect(message.locator(".state")).to_have_text("shown")
    expect(message.locator(".state")).to_have_text("settled")
    expect(page.locator(".reply")).to_contain_text("I am a stand-in")
    served = page.locator("#chart a").evaluate_all("links => links.map(link => link.dataset.open)")
    assert served[:4] == [MARKETING, OWNER, SUPPORT, CUSTOMER]
    assert "refund" not in rig.output()


def test_the_keyboard_alone_can_type_mute_alias_and_move(page, rig):
    keys = page.keyboard

    def tab_to(selector):
        for _ in range(40):
            keys.press("Tab")
            if page.locator(selector).first.evaluate("element => element === document.activeElement"):
                return
        raise AssertionError(f"Tab never reached {selector}")

    keys.press("/")
    keys.type("lunch")
    expect(page.locator(".circle .row")).to_have_count(1)
    tab_to(".circle .row")
    keys.press("Enter")
    expect(page.locator("#chat > header h2")).to_have_text("Lunch")
    tab_to(".composer textarea")
    keys.type("half a ")
    act(link_of(rig), "say", chat=LUNCH, who="guest", text="meanwhile")
    expect(page.locator(".message")).to_have_count(1)
    keys.type("thought\n")
    expect(page.locator(".message .text")).to_have_text(["meanwhile", "half a thought"])
    expect(page.locator(".composer textarea")).to_have_value("")

    tab_to("[data-dialog=mute]")
    keys.press("Enter")
    keys.press("Enter")
    expect(page.locator("#mutes")).to_contain_text("30 min left")
    tab_to("#mutes button")
    keys.press("Enter")
    expect(page.locator("#mutes")).to_have_count(0)
    tab_to("[data-do=focus]")
    keys.press("Enter")
    expect(page.locator(".focus")).to_have_text("Focus: Lunch")

    tab_to("[data-dialog=manage]")
    keys.press("Enter")
    keys.type("7\n")
    expect(page.locator("#manage .problem")).to_contain_text("not a number")
    keys.type("up\n")
    expect(row(page, LUNCH)).to_contain_text("7up")
    tab_to("#admit input")
    keys.type("canteen\n")
    expect(page.locator(".circle h2")).to_have_text("canteen")

    rig.stop()
    expect(page.locator("#offline")).to_contain_text("out of date")


def test_the_box_to_type_in_is_usable_on_a_laptop_a_tablet_and_a_phone(page):
    box = page.locator(".composer textarea")
    for width, height in (1366, 650), (820, 1100), (360, 700):
        page.set_viewport_size({"width": width, "height": height})
        row(page, MARKETING).click()
        expect(box).to_be_in_viewport(ratio=1)
        assert box.bounding_box()["width"] > 200
    page.get_by_role("link", name="Back to the chats").click()
    expect(page.locator("#search")).to_be_in_viewport()


def test_chat_text_stays_text_and_fits_a_phone_in_light_and_dark(page, rig):
    page.set_viewport_size({"width": 360, "height": 700})
    hostile = "\"'><img src=x onerror=alert(1)>{{7*7}}**<u>" + "w" * 15
    page.get_by_role("button", name="New chat").click()
    page.locator("#new input").fill(hostile)
    page.locator("#new select").select_option("dm")
    page.get_by_role("button", name="Create").click()
    expect(page.locator("#chat > header h2")).to_have_text(hostile)
    page.locator(".composer textarea").fill(text := hostile + "w" * 400)
    page.get_by_role("button", name="Send").click()
    expect(page.locator(".reply")).to_contain_text("<img src=x")
    expect(page.locator(".message .text").first).to_have_text(text)
    assert page.locator("main :is(img, u)").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    def brightness():
        return page.evaluate("parseInt(getComputedStyle(document.body).backgroundColor.slice(4))")

    light = brightness()
    page.emulate_media(color_scheme="dark")
    assert light > 200 > 50 > brightness()
