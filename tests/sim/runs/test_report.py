import base64
import math
from html.parser import HTMLParser

import numpy as np

from sim.runs.animation import encode_animation
from sim.runs.report import Gallery, Headline, Picture, Table, Text, render_report
from sim.runs.statistics import Rate

ANIMATION = encode_animation(np.arange(2 * 8 * 8, dtype=np.uint8).reshape(2, 8, 8))


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data.strip())


def test_users_text_stays_text_and_pictures_are_embedded():
    name = '"><b>shirt & {{ co }}</b>'
    blocks = [
        Headline({name: name}),
        Text(name, name),
        Table(name, [name], [[name]]),
        Gallery(name, [Picture(ANIMATION, name)]),
    ]
    page = Page(render_report(name, blocks, subtitle=name))
    assert page.texts.count(name) == 12
    assert not {"b", "script", "link"} & {tag for tag, _ in page.tags}
    source = "data:image/webp;base64," + base64.b64encode(ANIMATION).decode()
    assert [image for tag, image in page.tags if tag == "img"] == [{"src": source, "alt": name}]


def test_rates_come_with_intervals_and_cells_are_readable():
    cells = [Rate(8, 30), 0.123456, 12345.6, np.True_, math.nan]
    blocks = [
        Headline({"success": Rate(19, 30), "s2": Rate(0, 0)}),
        Table("Cells", list("abcde"), [cells]),
    ]
    assert set(Page(render_report("Run", blocks)).texts) >= {
        *("63.3 %", "19 of 30", "95 % CI 45.5 to 78.1", "no trials"),
        *("26.7 % [14.2, 44.4] of 30", "0.123", "12,346", "yes", "\N{EN DASH}"),
    }
