"""The feed: votes, a change of taste, profiles, and the user's own headlines."""

import pytest

from tests.browser.driving import ODD_LABEL, expect

pytestmark = pytest.mark.browser

RSS = """
<?xml version="1.0" encoding="ISO-8859-1"?>
<rss version="2.0"><channel><title>Caf\xe9 news</title>
<item><title>Cr\xe8me br\xfbl\xe9e & tea&hellip;</title><link>https://news.example/1?a=1&b=2</link></item>
<item><title><![CDATA[Fish &amp; <em>chips</em> < 5 euros]]></title><link>javascript:alert(1)</link></item>
<item><description>&lt;p&gt;No title&lt;img src="https://news.example/pixel.gif"&gt;&lt;/p&gt;</description></item>
</channel></rss>"""
ATOM = """<?xml version="1.0" encoding="UTF-16"?>
<feed xmlns="http://www.w3.org/2005/Atom"><title>Notes</title>
<entry><title>Grüße aus 東京</title><link rel="edit" href="https://news.example/edit"/>
<link href="https://news.example/2"/></entry></feed>"""


def start(app, name):
    app.page.get_by_label("Whose feed is it?").fill(name)
    app.button("Start voting").click()
    return headlines(app)


def headlines(app):
    """The texts and topics that are shown, once the list has settled."""
    expect(app.page.locator(".feed")).to_have_attribute("aria-busy", "false")
    texts, topics = (app.page.locator(part).all_text_contents() for part in (".headline-text", ".headline .tag"))
    return list(zip(texts, topics, strict=True))


def vote(app, text, like):
    button = app.button(f"{'More' if like else 'Less'} like this: {text}")
    button.click()
    expect(button).to_have_count(0)


def paste(app, text):
    app.button("Paste lines").click()
    app.dialog.get_by_label("Headlines").fill(text)
    app.confirm("Add them")


def top(app, topic):
    return [each for _, each in headlines(app)[:5]].count(topic)


def like(app, topic):
    while not (found := [text for text, each in headlines(app) if each == topic]):
        app.button("Show more").click()
    vote(app, found[0], True)


def test_the_feed_follows_a_change_of_taste_and_keeps_it(app, learner):
    app.open("#/feed")
    unranked = start(app, "hall")
    assert top(app, "Space") == top(app, "Cooking") == 1
    for _ in range(4):
        like(app, "Space")
    assert top(app, "Space") >= 3

    for _ in range(6):
        like(app, "Cooking")
        if stale := [text for text, topic in headlines(app) if topic == "Space"]:
            vote(app, stale[0], False)
    assert top(app, "Cooking") >= 3
    assert top(app, "Space") <= 1

    before, votes = headlines(app)[:12], learner("hall").labels
    vote(app, before[0][0], False)
    assert headlines(app)[:11] != before[1:]
    app.undo("1 vote")
    assert headlines(app)[:12] == before
    app.page.reload()
    assert headlines(app) == before
    assert learner("hall").labels == votes

    app.page.get_by_role("link", name="New profile").click()
    assert start(app, "study") == unranked


def test_pasted_lines_and_feed_files_become_headlines(app, tmp_path):
    app.open("#/feed")
    start(app, "hall")
    paste(app, f"{ODD_LABEL}\n\n  Twice  \r\nTwice\n")
    (tmp_path / "news.xml").write_bytes(RSS.encode("latin-1"))
    (tmp_path / "notes.atom").write_bytes(ATOM.encode("utf-16"))
    app.choose_files("Open an RSS file", [tmp_path / "news.xml", tmp_path / "notes.atom"])
    expect(app.news).to_have_text("Added 4 new headlines.")

    app.page.reload()
    assert headlines(app) == [
        ("Crème brûlée & tea…", "Café news"),
        ("Fish & chips < 5 euros", "Café news"),
        ("No title", "Café news"),
        ("Grüße aus 東京", "Notes"),
        (ODD_LABEL, "Pasted"),
        ("Twice", "Pasted"),
    ]
    links = [link.get_attribute("href") for link in app.page.locator(".headline a").all()]
    assert links == ["https://news.example/1?a=1&b=2", "https://news.example/2"]

    (tmp_path / "page.html").write_text("<!DOCTYPE html><title>News</title>")
    (tmp_path / "more.txt").write_text("One more")
    app.allow_refusals()
    app.choose_files("Open an RSS file", [tmp_path / "page.html", tmp_path / "more.txt"])
    expect(app.dialog).to_contain_text("page.html: This is a web page")
    app.confirm("Close")
    app.button("Remove: Twice").click()
    expect(app.page.locator(".headline-text").last).to_have_text(ODD_LABEL)
    assert [text for text, _ in headlines(app)][::5] == ["One more", ODD_LABEL]


def test_two_tabs_keep_each_others_headlines_and_a_full_list_says_what_goes(server, app, visit):
    app.open("#/feed")
    start(app, "hall")
    second = visit(server.url, beside=app)
    second.open("#/feed/hall")
    paste(app, "First")
    paste(second, "Second")
    expect(app.page.locator(".headline-text")).to_have_text(["Second", "First"])
    paste(app, "\n".join(f"Story {number}" for number in range(199)))
    expect(app.news).to_have_text("Added 199 new headlines. The list holds 200, so the oldest 1 made room.")


def test_a_vote_counts_once_and_the_list_of_votes_is_the_servers(app, learner):
    app.hear_no_events()
    app.open("#/feed")
    first, second, third = (text for text, _ in start(app, "hall")[:3])
    hall, votes = learner("hall"), app.page.locator(".vote")
    app.lose_reply("**/learn")
    app.button(f"More like this: {first}").click()
    expect(app.problem).to_contain_text("The device does not answer.")
    vote(app, first, True)
    assert hall.status().lessons == 1

    headlines(app)
    app.double_tap(app.page.locator("[data-like=false]").first)
    expect(votes).to_have_count(2)
    app.button(f"Take back the vote on: {first}").click()
    expect(votes).to_have_count(1)
    assert list(hall.labels.values()) == [1]

    app.page.get_by_role("link", name="Inside").click()
    expect(app.page.locator(".title")).to_be_visible()
    app.undo("the removal of 1 vote")
    app.page.go_back()
    expect(votes).to_have_count(2)
    app.button("Take them all back").click()
    expect(votes).to_have_count(0)
    assert [text for text, _ in headlines(app)[:3]] == [first, second, third]
    assert hall.status().lessons == 0
