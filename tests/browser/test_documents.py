"""Feeds and text files as sites and programs really write them. This needs no browser."""

import pytest

from edge_cl import InputError
from edge_cl.server.documents import Headline, read_headlines, read_lines, read_movement


def rss(item):
    return (
        '<?xml version="1.0"?><rss version="2.0" xmlns:media="http://search.yahoo.com/mrss/" '
        'xmlns:itunes="http://www.itunes.com/dtds/podcast-1.0.dtd">'
        f"<channel><title>News</title><item>{item}</item></channel></rss>"
    )


@pytest.mark.parametrize(
    ("item", "text"),
    [
        ("<media:title>A photo</media:title><title>The story</title>", "The story"),
        ("<title>The story</title><media:title>A photo</media:title>", "The story"),
        ("<media:content><media:title>A photo</media:title></media:content><title>The story</title>", "The story"),
        ("<itunes:title>Short</itunes:title><title>The story</title>", "The story"),
        ("<title>One\x0b bad\x08 character</title>", "One bad character"),
        ("<title>Why &lt;div&gt; is overused</title>", "Why <div> is overused"),
        ("<title><![CDATA[Why <div> is overused]]></title>", "Why <div> is overused"),
        ("<title><![CDATA[Fish &amp; <em>chips</em> < 5 euros]]></title>", "Fish & chips < 5 euros"),
        ("<title>Tea & cake&hellip;</title>", "Tea & cake…"),
        ("<title>It&amp;#8217;s here</title>", "It’s here"),
        ('<description>&lt;p&gt;No&lt;/p&gt;&lt;p&gt;title&lt;img src="x.gif"&gt;</description>', "No title"),
        (f"<title>{'🙂' * 600}</title>", "🙂" * 499 + "…"),
    ],
)
def test_an_item_gives_its_own_headline(item, text):
    assert read_headlines(rss(item).encode()) == [Headline(text, "News")]


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16", "ISO-8859-1", "windows-1252"])
def test_a_feed_is_read_in_its_encoding_with_web_links_alone(encoding):
    atom = f"""<?xml version="1.0" encoding="{encoding}"?><feed xmlns="http://www.w3.org/2005/Atom"><title>Café</title>
    <entry><title>Grüße</title><link rel="edit" href="https://news.example/edit"/>
    <link href="https://news.example/1?a=1&amp;b=2"/></entry>
    <entry><title>Crème</title><link href="javascript:alert(1)"/></entry></feed>"""
    wanted = [Headline("Grüße", "Café", "https://news.example/1?a=1&b=2"), Headline("Crème", "Café")]
    assert read_headlines(atom.encode(encoding)) == wanted
    # As the page sends it when it was pasted.
    assert read_headlines(f"\n{atom}".encode("utf-8-sig")) == wanted


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_lines_are_read_in_the_usual_encodings(encoding):
    assert read_lines("Crème fraîche, 2 €\r\n\r\n  Eggs \r\n".encode(encoding)) == ["Crème fraîche, 2 €", "Eggs"]


def test_an_address_among_headlines_is_left_out():
    assert read_headlines(b"https://news.example/1\nSee www.news.example") == [Headline("See www.news.example")]


def test_a_long_movement_is_thinned_and_keeps_its_times():
    table = "time;x;y;z;w\n" + "".join(f"{row / 50:.2f};{row % 7}.5;1;2;{row % 3}\n" for row in range(20_003))
    movement = read_movement(table.replace(".", ",").encode())
    assert (movement.readings, movement.is_timed) == (20_003, True)
    assert movement.places == pytest.approx([row / 50 for row in range(0, 20_003, 2)])
    assert movement.rows == [[row % 7 + 0.5, 1, 2] for row in range(0, 20_003, 2)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"<!DOCTYPE html><title>News</title>", "web page"),
        (rss("").encode(), "No headlines"),
        (b"", "No headlines"),
        (b"https://news.example/feed.xml\n", "an address"),
        (b"%PDF-1.7\nText", "not plain text"),
        (b"\xff\xd8\xff\xe0\x00\x10JFIF\x00\x01" + bytes(range(256)), "not (plain )?text"),
    ],
)
def test_what_is_no_feed_is_refused_with_its_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        read_headlines(content)
