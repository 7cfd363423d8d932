"""The figures and the page as Chromium lays them out."""

import pytest

from tests.sim.view.runs import EXAMPLES, create_machine, create_tour_machine, read_every_cycle

pytestmark = pytest.mark.slow

# Boxes are in the figure's own units. That of a text is trimmed to about the height of its letters.
GEOMETRY = """
  const all = (selector) => [...document.querySelectorAll(selector)];
  const getBox = (element, trim = 0) => {
    const { left, top, right, bottom } = element.getBoundingClientRect();
    const units = element.ownerSVGElement.getScreenCTM().inverse();
    const a = new DOMPoint(left, top).matrixTransform(units);
    const b = new DOMPoint(right, bottom).matrixTransform(units);
    return { left: a.x, top: a.y + trim, right: b.x, bottom: b.y - trim };
  };
  const inflateBox = ({ left, top, right, bottom }, by) =>
    ({ left: left - by, top: top - by, right: right + by, bottom: bottom + by });
  const doIntersect = (a, b) =>
    a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const toPointBox = ({ x, y }) => ({ left: x, right: x, top: y, bottom: y });
  const samplePath = (path) => Array.from({ length: path.getTotalLength() / 2 },
    (_, n) => inflateBox(toPointBox(path.getPointAtLength(2 * n)), 1.5));
  const selectVisible = (selector) =>
    all(selector).filter((item) => item.getBoundingClientRect().width);
  const findOverlaps = (labels, points) => {
    const boxes = labels.map((label) => getBox(label, 3));
    return labels.filter((label, n) =>
      boxes.some((other, m) => m !== n && doIntersect(boxes[n], other))
      || (!label.closest(".tags") && points.some((item) => doIntersect(boxes[n], item)))
    ).map((label) => label.textContent);
  };
"""
DATAPATH_OVERLAPS = f"""(() => {{ {GEOMETRY}
  const points = all("#wires path, #bus path:not(.ends)").flatMap(samplePath);
  const visitedStates = new Set();
  return () => {{
    const stateKey = all("#datapath .lit").length + all("#state")[0].textContent;
    const isNew = visitedStates.size < visitedStates.add(stateKey).size;
    return isNew ? findOverlaps(selectVisible("#datapath text"), points) : [];
  }};
}})()"""
DIAGRAM_OVERLAPS = f"""() => {{ {GEOMETRY}
  const overflows = selectVisible("#states :has(> rect) > text").filter((text) =>
    getBox(text).left < getBox(text.parentNode.querySelector("rect")).left);
  const points = all("#states .arc path").flatMap(samplePath);
  return [...findOverlaps(selectVisible("#states text"), points),
    ...overflows.map((text) => text.textContent)];
}}"""
DISCONNECTED_WIRES = f"""() => {{ {GEOMETRY}
  const part = (id) => document.getElementById(id.replace(/sr.-out/, "registers"));
  const touches = (ids, point) =>
    ids.split(" ").some((id) => doIntersect(inflateBox(getBox(part(id)), 6), toPointBox(point)));
  return all("#wires path").filter((wire) =>
    !touches(wire.dataset.from, wire.getPointAtLength(0))
    || !touches(wire.dataset.to, wire.getPointAtLength(wire.getTotalLength()))
  ).map((wire) => wire.outerHTML);
}}"""
OVERFLOWING_ELEMENTS = """() => {
  const parts = [...document.querySelectorAll("header > *, main, section, #summary, footer")];
  const outside = parts.filter((part) => {
    const { right, bottom } = part.getBoundingClientRect();
    return right > innerWidth || bottom > innerHeight;
  });
  const overflows = [...document.querySelectorAll("#now, #register-list div, footer span")].filter(
    (part) => part.scrollWidth > part.clientWidth + 1 || part.scrollHeight > part.clientHeight + 1);
  return [...outside, ...overflows].map((part) => part.id || part.textContent);
}"""


@pytest.mark.parametrize("edition", [2, 3])
def test_wires_join_their_parts_and_cross_no_label_in_any_state(view, edition):
    tab = view(create_tour_machine(edition), b"k")
    tab.set_viewport_size({"width": 1920, "height": 1080})
    assert tab.evaluate(DISCONNECTED_WIRES) == []
    assert {label for cycle in read_every_cycle(tab, DATAPATH_OVERLAPS) for label in cycle} == set()


@pytest.mark.parametrize(
    "options", [{"edition": 2}, {"edition": 3}, {"microcode": EXAMPLES / "microcode/sub.csv"}]
)
def test_no_arc_crosses_a_label(view, options):
    tab = view(create_machine("HALT", **options), link="figure=states")
    tab.set_viewport_size({"width": 1920, "height": 1080})
    assert tab.evaluate(DIAGRAM_OVERLAPS) == []


@pytest.mark.parametrize("layout", ["", "slide"])
def test_the_page_fits_laptops_and_projectors(view, layout):
    tab = view(create_tour_machine(3), b"k", f"layout={layout}")
    for width, height in (1024, 768), (1280, 720), (1366, 650), (1440, 900), (1920, 1080):
        tab.set_viewport_size({"width": width, "height": height})
        for keys in ["Home"], ["i", "ArrowRight"]:  # the second has the longest transfer
            for key in keys:
                tab.keyboard.press(key)
            assert tab.evaluate(OVERFLOWING_ELEMENTS) == [], (width, height)
        assert tab.evaluate("document.getElementById('datapath').getScreenCTM().a") > 0.65


def test_upright_windows_keep_the_buttons_and_every_value(view):
    source = f'LD R1, N\nLEA R0, S\nPUTS\nHALT\nN .FILL x8000\nS .STRINGZ "{"x" * 900}end"'
    tab = view(create_machine(source))
    for width, height in (960, 1000), (360, 640), (390, 844):
        tab.set_viewport_size({"width": width, "height": height})
        url = tab.url.partition("#")[0]
        tab.goto("about:blank")  # or the page's own update of its URL would race with this one
        tab.goto(f"{url}#cycle=9")
        tab.locator("#state:text-is('18')").wait_for()
        assert tab.evaluate("document.documentElement.scrollWidth") == width
        for text in "#-32768", "→x3002", "BUSx3001PC", "MARx3004→x3001", "MDRx8000":
            assert text in "".join(tab.inner_text("#register-panel").split())
        assert tab.evaluate(
            """[...document.querySelectorAll("#register-panel div div")]
               .every((cell) => cell.scrollWidth <= cell.clientWidth)"""
        )
        for offset in 150, 450:
            tab.evaluate(f"scrollTo(0, {offset})")
            box = tab.locator("#next-cycle").bounding_box()
            tab.mouse.click(box["x"] + 9, box["y"] + 9)
        assert tab.input_value("#cycle") == "11"

    tab.click("#zoom")
    assert tab.evaluate("document.getElementById('datapath').getScreenCTM().a") > 0.9
    frame, memory = (tab.locator(selector).bounding_box() for selector in ("main", "#mdr"))
    assert 0 < memory["y"] - frame["y"] < frame["height"] and 0 < memory["x"] < frame["width"]

    for key in "c", "End":
        tab.keyboard.press(key)
    assert tab.locator("#screen").evaluate(
        """(box) => box.scrollWidth === box.clientWidth && box.scrollTop > 0
           && box.scrollTop + box.clientHeight >= box.scrollHeight - 1"""
    )


def test_what_is_in_use_differs_in_more_than_colour(view):
    tab = view(create_machine("HALT"))

    def get_stroke_width(selector):
        style = "item => parseFloat(getComputedStyle(item).strokeWidth)"
        return tab.locator(selector).first.evaluate(style)

    assert get_stroke_width("#lit-wires .lit") > 2 * get_stroke_width("#idle-wires")
    assert get_stroke_width("#mar rect") > 2 * get_stroke_width("#mdr rect")
    assert get_stroke_width("#gate-pc path") > 2 * get_stroke_width("#gate-alu path")
